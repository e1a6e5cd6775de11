#include "base/buffer.h"

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	vector_append(buffer, bytes, size);
}

void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = alloc_vprintf(format, arguments);
	va_end(arguments);
	buffer_add_string(buffer, text);
}

void buffer_add_varint(struct buffer *buffer, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		vector_push(buffer, (char)(number | 0x80));
	vector_push(buffer, (char)number);
}

char *buffer_string(struct buffer *buffer)
{
	vector_reserve(buffer, 1);
	buffer->items[buffer->count] = '\0';
	return buffer->items;
}

void buffer_free(struct buffer *buffer)
{
	vector_free(buffer);
}

void buffer_add_base64(struct buffer *buffer, const void *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < size; at += 3) {
		const size_t left = size - at;
		uint32_t group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < left ? ((const uint8_t *)bytes)[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			vector_push(buffer,
				    (char)(i <= left ? digits[group >> (18 - 6 * i) & 63] : '='));
	}
}
