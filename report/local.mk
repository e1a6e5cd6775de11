libprof_a_SOURCES += \
	report/format.h \
	report/summary.h
