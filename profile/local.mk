libprof_a_SOURCES += \
	profile/load.h \
	profile/profile.h \
	profile/recording.h \
	profile/view.h
