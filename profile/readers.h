/* One reader for each format that profile_load() knows. Each fills an empty profile. */
#pragma once

#include "profile/input.h"

struct loading {
	struct input input;
	const char *name; /* for warnings */
	struct notes *warnings;
	struct profile *profile;
};

MUST_CHECK struct error *recording_read(struct loading *loading);
MUST_CHECK struct error *folded_read(struct loading *loading);

/* Whether the first line is one of folded stacks, however odd its names. */
bool folded_begins(const char *bytes, size_t size);
