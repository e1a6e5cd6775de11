/* A set of POSIX extended regular expressions, of which any may match. The zero value is empty. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/vector.h"

struct patterns VECTOR_OF(regex_t *);

/* `option` is the one that gave the pattern, for the error. */
MUST_CHECK struct error *patterns_add(struct patterns *patterns, const char *option,
				      const char *pattern);
MUST_CHECK struct error *patterns_add_all(struct patterns *patterns, const char *option,
					  const struct string_list *list);
bool patterns_match(const struct patterns *patterns, const char *text);
void patterns_free(struct patterns *patterns);
