#include "symbols/jit/code_log.h"

#include "base/clock.h"

uint32_t code_log_add_text(struct code_log *log, const char *bytes, size_t size)
{
	if (log->text.count + size + 2 > CODE_LOG_MOST_TEXT_BYTES)
		code_log_fail(log, "its names take more than 512 MiB");
	if (!size || log->failure)
		return 0;
	if (!log->text.count)
		vector_push(&log->text, '\0');
	const uint32_t number = (uint32_t)log->text.count;
	buffer_add(&log->text, bytes, size);
	vector_push(&log->text, '\0');
	return number;
}

const char *code_log_text(const struct code_log *log, uint32_t number)
{
	return number ? log->text.items + number : NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct code_line *a = left;
	const struct code_line *b = right;
	return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->line, b->line);
}

uint32_t code_log_add_lines(struct code_log *log, const struct code_line *lines, size_t count)
{
	if (!count || log->lines.count + count >= CODE_LOG_MOST_LINES)
		return 0;
	vector_push(&log->lines, {.line = (uint32_t)count});
	const uint32_t number = (uint32_t)log->lines.count;
	vector_append(&log->lines, lines, count);
	qsort(&log->lines.items[number], count, sizeof *lines, compare_lines);
	return number;
}

const struct code_line *code_log_line(const struct code_log *log, const struct code_entry *entry,
				      uint64_t offset)
{
	if (!entry->lines)
		return NULL;
	const struct code_line *table = &log->lines.items[entry->lines];
	size_t low = 0;
	for (size_t high = table[-1].line; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (table[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table[low - 1] : NULL;
}

void code_log_add(struct code_log *log, const struct code_entry *entry)
{
	if (log->index.entries.count >= CODE_LOG_MOST_ENTRIES)
		code_log_fail(log, "it has more than 8 million entries");
	if (!log->failure && entry->start < entry->end)
		code_index_add(&log->index, entry);
}

void code_log_forget(struct code_log *log, uint64_t time_ns)
{
	if (log->index.entries.count && !log->failure)
		code_index_add(&log->index,
			       &(struct code_entry){.end = UINT64_MAX, .time_ns = time_ns});
}

void code_log_fail(struct code_log *log, const char *failure)
{
	if (log->failure)
		return;
	code_log_forget(log, clock_now_ns());
	log->failure = failure;
}

void code_log_free(struct code_log *log)
{
	code_index_free(&log->index);
	buffer_free(&log->text);
	vector_free(&log->lines);
}
