/*
 * Percentiles of any number of values in fixed memory, to within 0.4%: each power of two is cut
 * into equal buckets. The zero value is empty.
 */
#pragma once

#include <stdint.h>

enum {
	HISTOGRAM_STEP_BITS = 7,
	HISTOGRAM_BUCKETS = (65 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS
};

struct histogram {
	uint64_t count, least, most;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* The least value that `percent` of them do not exceed; 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
