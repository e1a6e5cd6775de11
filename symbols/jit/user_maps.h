/*
 * The files of --perf-map. The worker does not know of them, so the front looks for their changes
 * itself, at most once for each sample. A pipe is read once, at the start.
 */
#pragma once

#include "symbols/jit/jit.h"
#include "symbols/jit/source.h"

struct jit_user_maps {
	VECTOR(struct jit_source) sources;
	uint64_t looked_ns;
	struct notes *notes;
};

/* Takes in what had been written by `time_ns`. */
void jit_user_maps_follow(struct jit_user_maps *maps, uint64_t time_ns);

/* Takes in everything, even a last line that has no newline, and notes what was wrong. */
void jit_user_maps_settle(struct jit_user_maps *maps);
