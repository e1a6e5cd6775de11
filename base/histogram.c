#include "base/histogram.h"

#include <sys/param.h>

void histogram_add(struct histogram *histogram, uint64_t value)
{
	const int shift = MAX(63 - __builtin_clzll(value | 1) - HISTOGRAM_STEP_BITS, 0);
	histogram->buckets[((uint64_t)shift << HISTOGRAM_STEP_BITS) + (value >> shift)]++;
	histogram->least = histogram->count++ ? MIN(histogram->least, value) : value;
	histogram->most = MAX(histogram->most, value);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	const uint64_t rank = (histogram->count * percent + 99) / 100;
	if (rank >= histogram->count)
		return histogram->most;
	uint64_t bucket = 0;
	for (uint64_t seen = 0; (seen += histogram->buckets[bucket]) < rank;)
		bucket++;
	const uint64_t shift = MAX(bucket >> HISTOGRAM_STEP_BITS, 1) - 1;
	const uint64_t middle =
		((bucket - (shift << HISTOGRAM_STEP_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
	return MIN(MAX(middle, histogram->least), histogram->most);
}
