#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define FORMAT_INTO(string, format)                                                                \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		(string) = alloc_vprintf(format, arguments);                                       \
		va_end(arguments);                                                                 \
	} while (0)

struct error *error_new(const char *format, ...)
{
	struct error *error = alloc_zeroed(1, sizeof *error);
	FORMAT_INTO(error->message, format);
	return error;
}

struct error *error_from_errno(int code, const char *format, ...)
{
	AUTO_FREE char *what;
	FORMAT_INTO(what, format);
	struct error *error = error_new("%s: %s", what, strerror(code));
	error->code = code;
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_FREE char *what;
	FORMAT_INTO(what, format);
	AUTO_FREE char *why = error->message;
	error->message = alloc_printf("%s: %s", what, why);
	return error;
}

struct error *error_with_remedy(struct error *error, const char *format, ...)
{
	free(error->remedy);
	FORMAT_INTO(error->remedy, format);
	return error;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}

void error_print(const struct error *error)
{
	AUTO_FREE char *line = alloc_printf("%s%s%s", error->message, error->remedy ? "; " : "",
					    error->remedy ? error->remedy : "");
	AUTO_FREE char *printable = text_printable(line);
	fprintf(stderr, "prof: %s\n", printable);
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}
