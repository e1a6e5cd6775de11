/*
 * The growable array. `VECTOR(type)` is a struct whose zero value is empty; give it a tag with
 * `struct name VECTOR_OF(type);` to pass it around. The macros evaluate `vector` more than once.
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define VECTOR_OF(type)                                                                            \
	{                                                                                          \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}
#define VECTOR(type) struct VECTOR_OF(type)

NEVER_NULL void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `extra` more items. */
#define vector_reserve(vector, extra)                                                              \
	((vector)->items = vector_grow((vector)->items, &(vector)->capacity,                       \
				       (vector)->count + (extra), sizeof *(vector)->items))

#define vector_push(vector, ...)                                                                   \
	do {                                                                                       \
		__typeof__(*(vector)->items) vector_item_ = __VA_ARGS__;                           \
		if (!(vector)->items || (vector)->count == (vector)->capacity)                     \
			vector_reserve(vector, 1);                                                 \
		(vector)->items[(vector)->count++] = vector_item_;                                 \
	} while (0)

#define vector_append(vector, source, length)                                                      \
	do {                                                                                       \
		const size_t vector_length_ = (length);                                            \
		if (vector_length_) {                                                              \
			vector_reserve(vector, vector_length_);                                    \
			memcpy((vector)->items + (vector)->count, source,                          \
			       vector_length_ * sizeof *(vector)->items);                          \
			(vector)->count += vector_length_;                                         \
		}                                                                                  \
	} while (0)

/* Removes an item by moving the last one into its place. */
#define vector_remove_unordered(vector, index)                                                     \
	((vector)->items[index] = (vector)->items[(vector)->count - 1], (void)(vector)->count--)

#define vector_sort(vector, compare)                                                               \
	((vector)->count > 1                                                                       \
		 ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)       \
		 : (void)0)

#define vector_foreach(item, vector)                                                               \
	for (__typeof__(*(vector)->items) *item = (vector)->items;                                 \
	     item && item < (vector)->items + (vector)->count; item++)

#define vector_free(vector)                                                                        \
	(free((vector)->items), (vector)->items = NULL,                                            \
	 (void)((vector)->count = (vector)->capacity = 0))

/* Orders two numbers, for a comparison function. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A list of strings that it does not own. */
struct string_list VECTOR_OF(const char *);
