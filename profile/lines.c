#include "profile/lines.h"

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_LINE_SIZE = 16 << 20, MAX_LINES = 50000000 };

enum text_encoding lines_guess_encoding(const char *bytes, size_t size)
{
	if (size >= 2 && !memcmp(bytes, "\xff\xfe", 2))
		return TEXT_UTF16_LITTLE;
	if (size >= 2 && !memcmp(bytes, "\xfe\xff", 2))
		return TEXT_UTF16_BIG;
	if (size >= 6 && bytes[0] && !bytes[1] && bytes[2] && !bytes[3] && bytes[4] && !bytes[5])
		return TEXT_UTF16_LITTLE;
	if (size >= 6 && !bytes[0] && bytes[1] && !bytes[2] && bytes[3] && !bytes[4] && bytes[5])
		return TEXT_UTF16_BIG;
	return TEXT_UTF8;
}

struct lines lines_begin(struct input *input)
{
	const char *bytes = input_bytes(input);
	const size_t size = input_available(input);
	const bool only_returns = memchr(bytes, '\r', size) && !memchr(bytes, '\n', size);
	return (struct lines){.input = input,
			      .encoding = lines_guess_encoding(bytes, size),
			      .only_returns = only_returns};
}

static size_t unit_size(const struct lines *lines)
{
	return lines->encoding == TEXT_UTF8 ? 1 : 2;
}

static uint32_t unit_at(const struct lines *lines, const char *bytes)
{
	const uint8_t *byte = (const uint8_t *)bytes;
	if (lines->encoding == TEXT_UTF8)
		return byte[0];
	return lines->encoding == TEXT_UTF16_BIG ? (uint32_t)byte[0] << 8 | byte[1]
						 : (uint32_t)byte[1] << 8 | byte[0];
}

/* The offset of the first terminator, or `size`. */
static size_t find_line_end(const struct lines *lines, const char *bytes, size_t size)
{
	const uint8_t terminator = lines->only_returns ? '\r' : '\n';
	if (lines->encoding == TEXT_UTF8) {
		const char *end = memchr(bytes, terminator, size);
		return end ? (size_t)(end - bytes) : size;
	}
	size_t i = 0;
	while (i < size && unit_at(lines, bytes + i) != terminator)
		i += 2;
	return i;
}

static void add_utf8(struct buffer *text, uint32_t code)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned following = (unsigned)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	vector_push(text, (char)(leads[following] | code >> 6 * following));
	while (following--)
		vector_push(text, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

static struct text_slice decode_utf16(struct lines *lines, struct text_slice raw)
{
	lines->decoded.count = 0;
	for (size_t i = 0; i < raw.size; i += 2) {
		uint32_t code = unit_at(lines, raw.bytes + i);
		const uint32_t next = i + 2 < raw.size ? unit_at(lines, raw.bytes + i + 2) : 0;
		if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
			i += 2;
		}
		add_utf8(&lines->decoded, code >= 0xd800 && code <= 0xdfff ? 0xfffd : code);
	}
	return (struct text_slice){buffer_string(&lines->decoded), lines->decoded.count};
}

static struct error *take_raw_line(struct lines *lines, struct text_slice *line)
{
	struct input *input = lines->input;
	const size_t unit = unit_size(lines);
	for (size_t size = 0;;) {
		const size_t available = input_available(input) & ~(unit - 1);
		size += find_line_end(lines, input_bytes(input) + size, available - size);
		if (size > MAX_LINE_SIZE)
			return error_new("line %llu is longer than the limit of %d MiB",
					 (unsigned long long)lines->number + 1,
					 MAX_LINE_SIZE >> 20);
		const bool terminated = size < available;
		if (terminated || input->ended) {
			*line = (struct text_slice){available ? input_bytes(input) : NULL, size};
			input_consume(input, size + (terminated ? unit : 0));
			return NULL;
		}
		TRY(input_want(input, available + unit));
	}
}

struct error *lines_next(struct lines *lines, struct text_slice *line)
{
	TRY(take_raw_line(lines, line));
	if (!line->bytes)
		return NULL;
	if (++lines->number > MAX_LINES)
		return error_new("it has more than the limit of %d million lines",
				 MAX_LINES / 1000000);
	if (lines->encoding != TEXT_UTF8)
		*line = decode_utf16(lines, *line);
	if (line->size && line->bytes[line->size - 1] == '\r')
		line->size--;
	/* Any line may have the mark, in files that were joined. */
	const size_t mark_size = strlen(UTF8_BYTE_ORDER_MARK);
	if (line->size >= mark_size && !memcmp(line->bytes, UTF8_BYTE_ORDER_MARK, mark_size))
		*line = (struct text_slice){line->bytes + mark_size, line->size - mark_size};
	return NULL;
}

void lines_free(struct lines *lines)
{
	buffer_free(&lines->decoded);
}
