/*
 * Reads untrusted bytes, little-endian. A read past the end yields zero or NULL and sets `failed`,
 * which stays set, so a parser reads a whole structure and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reader {
	const uint8_t *bytes;
	size_t size, position;
	bool failed;
};

static inline struct reader reader_of(const void *bytes, size_t size)
{
	return (struct reader){.bytes = bytes, .size = size};
}

static inline size_t reader_remaining(const struct reader *reader)
{
	return reader->failed ? 0 : reader->size - reader->position;
}

void reader_seek(struct reader *reader, uint64_t position);
const uint8_t *reader_take(struct reader *reader, uint64_t size);

/* The next `size` bytes, as a reader of their own. */
struct reader reader_slice(struct reader *reader, uint64_t size);

uint8_t reader_u8(struct reader *reader);
uint16_t reader_u16(struct reader *reader);
uint32_t reader_u32(struct reader *reader);
uint64_t reader_u64(struct reader *reader);

/* Unsigned and signed LEB128. */
uint64_t reader_varint(struct reader *reader);
int64_t reader_signed_varint(struct reader *reader);

/* A string that ends in a NUL within the bounds; "" on failure. */
const char *reader_string(struct reader *reader);
