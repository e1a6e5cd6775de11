/*
 * Writes prof's own format while a profile is being filled; docs/formats.md specifies it. A
 * recording is a series of segments, each of which holds one profile, so a run of any length can be
 * recorded from profiles that are swapped out and freed.
 */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct recorder;

/* Writes the header. The descriptor remains the caller's. */
MUST_CHECK struct error *recorder_new(int fd, struct recorder **recorder);

/* Appends what `profile` has gained since the last call: events, names, facts and notes. */
MUST_CHECK struct error *recorder_flush(struct recorder *recorder, const struct profile *profile);

/* The next flush is of another profile. */
void recorder_end_segment(struct recorder *recorder);

/* Marks the recording as complete. One without that mark reads back with a warning. */
MUST_CHECK struct error *recorder_finish(struct recorder *recorder);

void recorder_free(struct recorder *recorder);

/* A complete recording of one profile. Write errors are left in `out`. */
void recording_write(FILE *out, const struct profile *profile);
