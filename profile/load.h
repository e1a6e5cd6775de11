/* Reads a recording or folded stacks, told apart by their contents. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* `path` is "-" for stdin. What was damaged but could be passed over is added to `warnings`. */
MUST_CHECK struct error *profile_load(const char *path, struct notes *warnings,
				      struct profile **profile);

/* The same from an open stream, which may be fmemopen()'s. `name` is for warnings. */
MUST_CHECK struct error *profile_load_stream(FILE *stream, const char *name, struct notes *warnings,
					     struct profile **profile);
