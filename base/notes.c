#include "base/notes.h"

#include "base/text.h"

enum { MOST_NOTES = 64 };

void notes_add(struct notes *notes, const char *format, ...)
{
	if (notes_count(notes) >= MOST_NOTES)
		return;
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *line = alloc_vprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *printable = text_printable(line);
	interner_string(&notes->lines, printable);
}

size_t notes_count(const struct notes *notes)
{
	return notes->lines.values.count;
}

const char *notes_get(const struct notes *notes, size_t index)
{
	return interner_get(&notes->lines, (uint32_t)index);
}

void notes_add_all(struct notes *notes, const struct notes *from)
{
	for (size_t i = 0; i < notes_count(from); i++)
		notes_add(notes, "%s", notes_get(from, i));
}

void notes_free(struct notes *notes)
{
	interner_free(&notes->lines);
}
