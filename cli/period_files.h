/* The outputs of --every whose names have %n or %t: a file for each period, bounded by --keep. */
#pragma once

#include "cli/outputs.h"

struct period_files {
	uint64_t count;		/* of periods written */
	uint64_t last_second;	/* when the last one began */
	VECTOR(char *) written; /* oldest first; only under --keep */
};

struct period_stamp {
	uint64_t unix_ns;
	enum { STAMP_SECONDS, STAMP_MILLISECONDS } precision;
};

bool period_files_cover(const struct options *options, const struct output *output);

/* The name for period `number`, for the caller to free. `stamp` stands for %t. */
char *period_files_expand(const char *pattern, uint64_t number, struct period_stamp stamp);

MUST_CHECK struct error *period_files_write(struct period_files *files,
					    const struct options *options,
					    const struct outputs *outputs, const struct view *view);
void period_files_free(struct period_files *files);
