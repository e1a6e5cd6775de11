/*
 * A map from a stack and a small number to a number. Most stacks occur with one such number, and
 * are met in the order of their ids, so that case is an array rather than a hash map.
 */
#pragma once

#include "profile/profile.h"

struct labelled_value {
	uint64_t label, value;
};

struct stack_index {
	VECTOR(struct labelled_value) firsts;
	struct map others;
};

/* The value, which is 0 at first and has to be set to another before the next call. */
static inline uint64_t *stack_index_at(struct stack_index *index, stack_id stack, uint32_t label)
{
	while (index->firsts.count <= stack)
		vector_push(&index->firsts, {0});
	if (!index->firsts.items[stack].value)
		index->firsts.items[stack].label = label;
	if (index->firsts.items[stack].label == label)
		return &index->firsts.items[stack].value;
	return &map_insert(&index->others, (uint64_t)stack << 32 | label)->number;
}

static inline void stack_index_free(struct stack_index *index)
{
	vector_free(&index->firsts);
	map_free(&index->others);
}
