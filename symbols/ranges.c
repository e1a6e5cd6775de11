#include "symbols/ranges.h"

enum { MOST_NESTED = 32, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* A radix sort: with qsort(), a large program's symbols would delay its first names. */
void ranges_sort(struct ranges *ranges)
{
	uint64_t differing_bits = 0;
	vector_foreach (range, ranges)
		differing_bits |= range->start ^ ranges->items[0].start;
	if (!differing_bits)
		return;
	struct range *spare = alloc_resize(NULL, ranges->count, sizeof *spare);
	for (unsigned shift = 0; shift < 64 && differing_bits >> shift; shift += DIGIT_BITS) {
		size_t places[DIGITS + 1] = {0};
		vector_foreach (range, ranges)
			places[(range->start >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		vector_foreach (range, ranges)
			spare[places[(range->start >> shift) % DIGITS]++] = *range;
		struct range *sorted = spare;
		spare = ranges->items;
		ranges->items = sorted;
	}
	ranges->capacity = ranges->count;
	free(spare);
}

size_t ranges_count_up_to(const struct ranges *ranges, uint64_t address)
{
	size_t low = 0;
	for (size_t high = ranges->count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t index = ranges_count_up_to(ranges, address);
	for (size_t tries = 0; index && tries < MOST_NESTED; tries++)
		if (address < ranges->items[--index].end)
			return &ranges->items[index];
	return NULL;
}
