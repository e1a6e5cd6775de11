/* What `prof annotate` prints: one function's source lines and instructions, with their samples. */
#pragma once

#include <stdio.h>

#include "profile/view.h"

struct annotate_request {
	const char *function;
	const char *binary;	      /* to read instead of the recorded path, or NULL */
	const char *source_directory; /* or NULL */
	bool in_full;
};

/* Prints nothing if it fails. */
MUST_CHECK struct error *annotate_print(const struct view *view,
					const struct annotate_request *request, struct notes *notes,
					FILE *out);
