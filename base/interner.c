#include "base/interner.h"

enum { SMALLEST_CHUNK = 1 << 10, LARGEST_CHUNK = 1 << 18, ALIGNMENT = 8 };

static const void *keep(struct interner *interner, const void *bytes, size_t size)
{
	const size_t needed = (size + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1);
	if (needed > interner->unused_size) {
		const size_t chunk_size = interner->chunks.count < 8
						  ? (size_t)SMALLEST_CHUNK << interner->chunks.count
						  : LARGEST_CHUNK;
		interner->unused_size = needed > chunk_size ? needed : chunk_size;
		interner->unused = alloc_resize(NULL, interner->unused_size, 1);
		vector_push(&interner->chunks, interner->unused);
	}
	char *copy = interner->unused;
	interner->unused += needed;
	interner->unused_size -= needed;
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

/* Values whose hashes collide take the following keys. On a miss, `key` is the free one. */
static const struct map_entry *search(const struct interner *interner, const void *bytes,
				      size_t size, uint64_t *key)
{
	for (*key = hash_bytes(bytes, size, 0) >> 1;; ++*key) {
		const struct map_entry *entry = map_find(&interner->numbers, *key);
		if (!entry)
			return NULL;
		const struct interned *value = &interner->values.items[entry->number];
		if (value->size == size && (!size || !memcmp(value->bytes, bytes, size)))
			return entry;
	}
}

bool interner_find(const struct interner *interner, const void *bytes, size_t size,
		   uint32_t *number)
{
	uint64_t key;
	const struct map_entry *entry = search(interner, bytes, size, &key);
	if (entry)
		*number = (uint32_t)entry->number;
	return entry;
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
	uint64_t key;
	const struct map_entry *entry = search(interner, bytes, size, &key);
	if (entry)
		return (uint32_t)entry->number;
	const uint32_t number = (uint32_t)interner->values.count;
	map_insert(&interner->numbers, key)->number = number;
	vector_push(&interner->values, {keep(interner, bytes, size), size});
	return number;
}

const char *interner_string(struct interner *interner, const char *string)
{
	return interner_get(interner, interner_add(interner, string, strlen(string)));
}

void interner_free(struct interner *interner)
{
	vector_foreach (chunk, &interner->chunks)
		free(*chunk);
	vector_free(&interner->chunks);
	vector_free(&interner->values);
	map_free(&interner->numbers);
	*interner = (struct interner){0};
}
