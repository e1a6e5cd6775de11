libprof_a_SOURCES += \
	symbols/jit/jit.h \
	cli/runtime_switches.h
