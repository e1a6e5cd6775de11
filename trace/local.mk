libprof_a_SOURCES += \
	trace/record.h \
	trace/tracer.h
