#include "symbols/jit/perf_map.h"

#include "base/text.h"

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

struct cursor {
	const char *next, *end;
};

static size_t remaining(const struct cursor *line)
{
	return (size_t)(line->end - line->next);
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static int hex_value(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	const int lower = character | 0x20;
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* A number and the blanks after it, of which there must be one. */
static bool take_number(struct cursor *line, uint64_t *number)
{
	if (remaining(line) > 2 && line->next[0] == '0' && (line->next[1] | 0x20) == 'x')
		line->next += 2;
	const char *digits = line->next;
	*number = 0;
	for (int digit; remaining(line) && (digit = hex_value(*line->next)) >= 0; line->next++) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | (uint64_t)digit;
	}
	const char *blanks = line->next;
	while (remaining(line) && is_blank(*line->next))
		line->next++;
	return digits < blanks && blanks < line->next;
}

static bool is_utf8(const char *bytes, size_t size)
{
	for (size_t i = 0, length; i < size; i += length) {
		length = (uint8_t)bytes[i] < 0x80 ? 1 : text_character_length(bytes + i, size - i);
		if (!length)
			return false;
	}
	return true;
}

static struct cursor trimmed(const char *bytes, size_t size)
{
	struct cursor line = {bytes, bytes + size};
	const size_t mark_size = sizeof BYTE_ORDER_MARK - 1;
	if (size >= mark_size && !memcmp(bytes, BYTE_ORDER_MARK, mark_size))
		line.next += mark_size;
	while (remaining(&line) && is_blank(*line.next))
		line.next++;
	while (remaining(&line) && is_blank(line.end[-1]))
		line.end--;
	return line;
}

void perf_map_parse_line(const char *bytes, size_t size, uint64_t time_ns, struct code_log *log)
{
	struct cursor line = trimmed(bytes, size);
	if (!remaining(&line))
		return;
	struct code_entry entry = {.time_ns = time_ns};
	uint64_t code_size;
	if (size > CODE_LOG_LONGEST_NAME || !take_number(&line, &entry.start) ||
	    !take_number(&line, &code_size) ||
	    __builtin_add_overflow(entry.start, code_size, &entry.end)) {
		log->damaged++;
		return;
	}
	/* An entry with a damaged name still says that the earlier code there is gone. */
	const bool has_nul = memchr(line.next, '\0', remaining(&line));
	log->damaged += has_nul || !is_utf8(line.next, remaining(&line));
	if (!has_nul)
		entry.name = code_log_add_text(log, line.next, remaining(&line));
	code_log_add(log, &entry);
}

size_t perf_map_parse(struct perf_map_parser *parser, const char *bytes, size_t size,
		      uint64_t time_ns, struct code_log *log)
{
	size_t used = 0;
	for (size_t end = 0; end < size; end++) {
		if (bytes[end] != '\n' && bytes[end] != '\r')
			continue;
		if (!parser->within_long_line)
			perf_map_parse_line(bytes + used, end - used, time_ns, log);
		parser->within_long_line = false;
		used = end + 1;
	}
	if (!parser->within_long_line && size - used > CODE_LOG_LONGEST_NAME) {
		parser->within_long_line = true;
		log->damaged++;
	}
	return parser->within_long_line ? size : used;
}
