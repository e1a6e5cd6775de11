libprof_a_SOURCES += \
	symbols/module.h \
	symbols/space.h
