/* Bytes being put together in memory: a vector of char, with ways to append text and numbers. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct buffer VECTOR_OF(char);

#define AUTO_BUFFER CLEANUP(buffer_free)

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_string(struct buffer *buffer, const char *string);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Unsigned LEB128, which is also protobuf's varint. */
void buffer_add_varint(struct buffer *buffer, uint64_t number);

void buffer_add_base64(struct buffer *buffer, const void *bytes, size_t size);

/* The contents followed by a NUL that is not counted; valid until the buffer changes. */
NEVER_NULL char *buffer_string(struct buffer *buffer);

void buffer_free(struct buffer *buffer);
