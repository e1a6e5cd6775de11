/*
 * Gives each distinct sequence of bytes a number, counting from 0, and keeps one copy of it. A
 * copy never moves, is aligned to 8 bytes and is followed by a NUL, so it serves as a string or a
 * struct (one without padding). The zero value is empty.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/vector.h"

struct interned {
	const void *bytes;
	size_t size;
};

struct interner {
	VECTOR(struct interned) values; /* by number */
	struct map numbers;
	VECTOR(char *) chunks;
	char *unused;
	size_t unused_size;
};

/* A value is new if its number equals the count of values before the call. */
uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
bool interner_find(const struct interner *interner, const void *bytes, size_t size,
		   uint32_t *number);

/* The kept copy of `string`. */
const char *interner_string(struct interner *interner, const char *string);

static inline const void *interner_get(const struct interner *interner, uint32_t number)
{
	return interner->values.items[number].bytes;
}

void interner_free(struct interner *interner);
