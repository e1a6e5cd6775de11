libprof_a_SOURCES += \
	trace/perf/engine.c \
	trace/perf/events.c \
	trace/perf/events.h \
	trace/perf/news.c \
	trace/perf/news.h \
	trace/perf/ring.c \
	trace/perf/ring.h

unit_tests += tests/unit/perf_engine_test
