/*
 * Splits an input into lines of UTF-8, also from UTF-16. Lines end in LF or CRLF. A CR alone
 * ends them only in a file that begins without any LF.
 */
#pragma once

#include "profile/input.h"

enum text_encoding { TEXT_UTF8, TEXT_UTF16_LITTLE, TEXT_UTF16_BIG };

struct lines {
	struct input *input;
	enum text_encoding encoding;
	struct buffer decoded;
	bool only_returns;
	uint64_t number; /* of the last line given, from 1 */
};

struct text_slice {
	const char *bytes;
	size_t size;
};

/* Tells by the byte order mark, or by the NULs that ASCII has in UTF-16. */
enum text_encoding lines_guess_encoding(const char *bytes, size_t size);

/* Tells the encoding and the line ends from the bytes that are available. */
struct lines lines_begin(struct input *input);

/* Sets `line->bytes` to NULL at the end. A line is valid until the next one is fetched. */
MUST_CHECK struct error *lines_next(struct lines *lines, struct text_slice *line);

void lines_free(struct lines *lines);
