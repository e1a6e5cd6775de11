/* pprof in memory, as Pyroscope takes it. */
#pragma once

#include "base/buffer.h"
#include "profile/view.h"

struct pprof_parts VECTOR_OF(struct buffer);

/*
 * Appends a view of CPU or wall-clock samples as gzipped profiles, each within the server's default
 * limits; none if the view is empty. The one sample type is "cpu" or "wall", in nanoseconds, and
 * the only labels are span_id and trace_id, since any other would split the series.
 */
MUST_CHECK struct error *pprof_encode_for_push(const struct view *view, struct pprof_parts *parts);

void pprof_parts_free(struct pprof_parts *parts);
