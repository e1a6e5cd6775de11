libprof_a_SOURCES += \
	base/histogram.c \
	base/histogram.h \
	cli/stat.c \
	cli/stat_code.c \
	cli/stat_code.h \
	cli/stat_ends.c \
	cli/stat_ends.h \
	cli/stat_meter.c \
	cli/stat_meter.h \
	cli/stat_missing.c \
	cli/stat_missing.h \
	cli/stat_outputs.c \
	cli/stat_outputs.h \
	cli/stat_plan.c \
	cli/stat_plan.h \
	cli/stat_report.c \
	cli/stat_report.h \
	trace/probes/core_rings.c \
	trace/probes/core_rings.h \
	trace/probes/escort.c \
	trace/probes/escort.h \
	trace/probes/probe_event.h \
	trace/probes/probes.c \
	trace/probes/probes.h \
	trace/probes/probes_private.h \
	trace/probes/probes_read.c \
	trace/probes/tally.c \
	trace/probes/tally.h \
	trace/probes/uprobes.c \
	trace/probes/uprobes.h

unit_tests += tests/unit/tally_test
unit_tests += tests/unit/probes_test
