/*
 * What made a profile worse, for the closing summary and the recording. Whoever notices adds one
 * sentence that names the cause and the remedy. Repeats are dropped, and the list is bounded.
 */
#pragma once

#include "base/interner.h"

struct notes {
	struct interner lines;
};

void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
size_t notes_count(const struct notes *notes);

/* The text is printable. */
const char *notes_get(const struct notes *notes, size_t index);

void notes_add_all(struct notes *notes, const struct notes *from);
void notes_free(struct notes *notes);
