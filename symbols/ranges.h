/* Address ranges, each with a number, that are collected, sorted once, and then searched. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct range {
	uint64_t start, end;
	uint64_t value;
};

struct ranges VECTOR_OF(struct range);

/* By start. Ranges with the same start keep their order. */
void ranges_sort(struct ranges *ranges);

/* How many start at or before `address`. */
size_t ranges_count_up_to(const struct ranges *ranges, uint64_t address);

/* The one that holds `address` and starts last, or NULL. A few may be nested in another. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
