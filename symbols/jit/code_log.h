/*
 * What one perf map or jitdump has said so far: its entries, with their names as the runtime wrote
 * them and their source lines. An entry without a name says that the code there is unknown from
 * then on. The zero value is empty.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "symbols/jit/code_index.h"

enum {
	CODE_LOG_MOST_ENTRIES = 8 << 20,
	CODE_LOG_MOST_LINES = 16 << 20,
	CODE_LOG_MOST_TEXT_BYTES = 512 << 20,
	CODE_LOG_LONGEST_NAME = 64 << 10,
};

/* Holds from `offset` in the entry's code up to the next one. */
struct code_line {
	uint32_t offset, line;
	uint32_t file; /* from code_log_add_text() */
};

struct code_log {
	struct code_index index;
	struct buffer text;
	VECTOR(struct code_line) lines; /* each table follows an item whose `line` is its length */
	uint64_t damaged;		/* lines or records that were not understood */
	const char *failure;		/* why the rest of the file is not read, or NULL */
};

/* The number by which an entry refers to this text; 0 if it is empty or does not fit. */
uint32_t code_log_add_text(struct code_log *log, const char *bytes, size_t size);
const char *code_log_text(const struct code_log *log, uint32_t number);

/* The same for a table of lines, in any order. */
uint32_t code_log_add_lines(struct code_log *log, const struct code_line *lines, size_t count);

/* The line that holds at `offset` in the entry's code, or NULL. */
const struct code_line *code_log_line(const struct code_log *log, const struct code_entry *entry,
				      uint64_t offset);

void code_log_add(struct code_log *log, const struct code_entry *entry);

/* No entry so far is in force from `time_ns` on. */
void code_log_forget(struct code_log *log, uint64_t time_ns);

/* Takes no more entries. As the file goes on unread, the present ones hold no longer. */
void code_log_fail(struct code_log *log, const char *failure);

void code_log_free(struct code_log *log);
