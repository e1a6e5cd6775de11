/*
 * The .data outputs of a live run, which grow as it goes. One that fails is given up, and its error
 * waits for the end, so that a full disk costs neither the other outputs nor the run.
 */
#pragma once

#include "cli/outputs.h"
#include "profile/recording.h"

struct live_recording {
	const char *name;
	int fd;
	struct recorder *recorder;
};

struct recordings {
	VECTOR(struct live_recording) open;
	struct error *error;
};

/* Whether the session writes this output as it goes. */
bool recordings_cover(const struct options *options, const struct output *output);

void recordings_open(struct recordings *recordings, const struct options *options,
		     const struct outputs *outputs);
void recordings_flush(struct recordings *recordings, const struct profile *profile);
void recordings_end_segment(struct recordings *recordings);
void recordings_finish(struct recordings *recordings);

/* Returns the first failure. */
MUST_CHECK struct error *recordings_close(struct recordings *recordings);
