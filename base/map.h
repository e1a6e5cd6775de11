/*
 * The hash map, from a 64-bit key to a number or a pointer. Its zero value is empty. For keys of
 * other shapes, base/interner.h turns them into numbers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The one value that cannot be a key: looking for it finds nothing, and it is never stored. */
#define MAP_NO_KEY UINT64_MAX

struct map_entry {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

/* An entry stays where it is until the next insertion or removal. */
struct map_entry *map_find(const struct map *map, uint64_t key);

/* Finds the entry, or adds it with a value of zero. */
struct map_entry *map_insert(struct map *map, uint64_t key);

/* The pointer stored under `key`, or NULL. */
void *map_get(const struct map *map, uint64_t key);

void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* The entry after `previous`, or the first for NULL. The map must not change meanwhile. */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);

#define map_foreach(entry, map)                                                                    \
	for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t hash_number(uint64_t number)
{
	number = (number ^ (number >> 32)) * 0x9e3779b97f4a7c15U;
	number = (number ^ (number >> 29)) * 0xbf58476d1ce4e5b9U;
	return number ^ (number >> 32);
}
