/* Reads a recording or folded stacks, told apart by their contents. */
#pragma once

#include "profile/profile.h"

/* `path` is "-" for stdin. What was damaged but could be passed over is added to `warnings`. */
MUST_CHECK struct error *profile_load(const char *path, struct notes *warnings,
				      struct profile **profile);
