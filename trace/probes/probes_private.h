/* The inside of `struct probes`, for probes.c, which opens events, and probes_read.c. */
#pragma once

#include <asm/perf_regs.h>

#include "base/map.h"
#include "trace/probes/core_rings.h"
#include "trace/probes/uprobes.h"

/* A sample has them in this order. */
#define HIT_REGISTERS                                                                              \
	(1U << PERF_REG_X86_DX | 1U << PERF_REG_X86_SI | 1U << PERF_REG_X86_DI |                   \
	 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP | 1U << PERF_REG_X86_FLAGS |                \
	 1U << PERF_REG_X86_R14)

struct descriptors VECTOR_OF(int);

struct last_sample {
	uint64_t source, pc;
	pid_t tid;
};

struct probes {
	struct core_rings rings;
	struct counter_kind counters[HARDWARE_COUNTERS];
	bool has_counter[HARDWARE_COUNTERS];
	size_t counter_count;

	pid_t pid;
	bool may_miss_threads;
	struct descriptors watching, placed;
	struct uprobes uprobes;
	struct map sources; /* an event's id to the enum probe_event_kind of its samples */
	uint64_t newest_source, newest_closed_source;

	struct last_sample *last_samples; /* for each core */
	struct map readings;		  /* by thread and core: the counters' last values */
};
