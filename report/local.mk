libprof_a_SOURCES += \
	report/data.c \
	report/flat.c \
	report/folded.c \
	report/format.c \
	report/format.h \
	report/functions.c \
	report/functions.h \
	report/summary.c \
	report/summary.h \
	report/writers.h
