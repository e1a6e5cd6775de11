libprof_a_SOURCES += \
	unwind/runtime_steppers.c
