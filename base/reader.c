#include "base/reader.h"

#include <string.h>

void reader_seek(struct reader *reader, uint64_t position)
{
	if (position > reader->size)
		reader->failed = true;
	else
		reader->position = position;
}

const uint8_t *reader_take(struct reader *reader, uint64_t size)
{
	if (reader->failed || size > reader_remaining(reader)) {
		reader->failed = true;
		return NULL;
	}
	const uint8_t *bytes = reader->bytes ? reader->bytes + reader->position : NULL;
	reader->position += size;
	return bytes;
}

struct reader reader_slice(struct reader *reader, uint64_t size)
{
	const uint8_t *bytes = reader_take(reader, size);
	return reader->failed ? (struct reader){.failed = true} : reader_of(bytes, size);
}

static uint64_t read_number(struct reader *reader, size_t size)
{
	const uint8_t *bytes = reader_take(reader, size);
	uint64_t number = 0;
	if (bytes)
		memcpy(&number, bytes, size);
	return number;
}

uint8_t reader_u8(struct reader *reader)
{
	return (uint8_t)read_number(reader, 1);
}

uint16_t reader_u16(struct reader *reader)
{
	return (uint16_t)read_number(reader, 2);
}

uint32_t reader_u32(struct reader *reader)
{
	return (uint32_t)read_number(reader, 4);
}

uint64_t reader_u64(struct reader *reader)
{
	return read_number(reader, 8);
}

static uint64_t read_leb128(struct reader *reader, unsigned *bits)
{
	uint64_t number = 0;
	for (*bits = 0; *bits < 64;) {
		const uint8_t byte = reader_u8(reader);
		number |= (uint64_t)(byte & 0x7f) << *bits;
		*bits += 7;
		if (!(byte & 0x80))
			return reader->failed ? 0 : number;
	}
	reader->failed = true;
	return 0;
}

uint64_t reader_varint(struct reader *reader)
{
	unsigned bits;
	return read_leb128(reader, &bits);
}

int64_t reader_signed_varint(struct reader *reader)
{
	unsigned bits;
	uint64_t number = read_leb128(reader, &bits);
	if (bits < 64 && number >> (bits - 1))
		number |= UINT64_MAX << bits;
	return (int64_t)number;
}

const char *reader_string(struct reader *reader)
{
	const size_t remaining = reader_remaining(reader);
	const size_t length =
		remaining ? strnlen((const char *)reader->bytes + reader->position, remaining) : 0;
	const uint8_t *string = reader_take(reader, length + 1);
	return string ? (const char *)string : "";
}
