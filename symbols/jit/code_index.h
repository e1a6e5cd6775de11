/*
 * Which code was at an address at a time. Entries are kept in the order of their times, and may
 * overlap in any way; where they do, the later one wins from its time on.
 *
 * Above the entries stands a tree in which each node holds the sorted union of the addresses that
 * its entries cover, so a search skips every node that misses the address. The zero value is empty.
 */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct code_entry {
	uint64_t start, end;
	uint64_t time_ns;
	uint32_t name, lines; /* the owner's; 0 for none */
};

struct code_range {
	uint64_t start, end;
};

struct code_ranges VECTOR_OF(struct code_range);

enum { CODE_INDEX_LEVELS = 3 };

struct code_index {
	VECTOR(struct code_entry) entries;
	VECTOR(struct code_ranges) levels[CODE_INDEX_LEVELS];
};

/* An entry that is dated before the last one gets that one's time. */
void code_index_add(struct code_index *index, const struct code_entry *entry);

/* The entry in force at `time_ns`, or NULL. Entries move with the next addition. */
const struct code_entry *code_index_at(const struct code_index *index, uint64_t address,
				       uint64_t time_ns);

/* The next entry to come into force after `time_ns`, or NULL. */
const struct code_entry *code_index_after(const struct code_index *index, uint64_t address,
					  uint64_t time_ns);

/* The time of the last entry, or 0. */
uint64_t code_index_latest_ns(const struct code_index *index);

void code_index_free(struct code_index *index);
