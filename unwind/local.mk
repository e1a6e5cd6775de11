libprof_a_SOURCES += \
	unwind/unwinder.h \
	unwind/walk.h
