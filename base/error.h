/*
 * An error is a value: a function that can fail returns NULL or a `struct error *`, which the
 * caller passes up or frees. cli/ prints it, once, as "prof: what failed: why; remedy".
 */
#pragma once

#include "base/alloc.h"

struct error {
	int code;      /* the errno behind it, or 0 */
	char *message; /* "what failed: why" */
	char *remedy;  /* what the user can do, or NULL */
};

#define MUST_CHECK __attribute__((warn_unused_result))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *try_error_ = (call);                                                 \
		if (try_error_)                                                                    \
			return try_error_;                                                         \
	} while (0)

NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);

/* The message is the formatted text, a colon, and the description of `code`. */
NEVER_NULL struct error *error_from_errno(int code, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts the formatted text and a colon before the message. NULL stays NULL. */
struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

NEVER_NULL struct error *error_with_remedy(struct error *error, const char *format, ...)
	PRINTF_LIKE(2, 3);

/* Returns `first` if it is an error, and then frees `second`; otherwise returns `second`. */
struct error *error_first(struct error *first, struct error *second);

void error_print(const struct error *error);
void error_free(struct error *error);
