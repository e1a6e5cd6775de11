/* What prof asks the kernel to record of a sampled thread, and the reading of those records. */
#pragma once

#include <linux/perf_event.h>

#include "base/snapshot.h"

enum perf_news_kind {
	PERF_NEWS_NOTHING,
	PERF_NEWS_SAMPLE,
	PERF_NEWS_BIRTH, /* of a thread or a process */
	PERF_NEWS_EXEC,
	PERF_NEWS_EXIT,
	PERF_NEWS_LOST, /* the ring was full */
	PERF_NEWS_THROTTLED,
};

struct perf_news {
	enum perf_news_kind kind;
	pid_t pid, tid;
	uint64_t time_ns;
	uint64_t lost_count;
	struct registers registers; /* in user mode */
	struct memory_range stack;  /* from sp up; points into the record */
};

/* An event that gives such records, one sample for each period of a thread's CPU time. */
struct perf_event_attr perf_news_event(uint64_t period_ns, uint32_t stack_bytes);

/* Reads one record, from its header on. */
struct perf_news perf_news_read(const void *record, size_t size);
