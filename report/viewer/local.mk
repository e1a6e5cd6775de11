libprof_a_SOURCES += \
	report/flame.h
