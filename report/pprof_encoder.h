/*
 * Puts together one message of pprof's profile.proto from a view's frames. Protobuf allows fields
 * in any order, so each string, function and location is written when a sample first needs it.
 */
#pragma once

#include "base/buffer.h"
#include "profile/view.h"

struct pprof_type {
	const char *name, *unit;
};

struct pprof_header {
	const struct pprof_type *types;
	size_t type_count, default_type;
	struct pprof_type period_type;
	uint64_t period, start_unix_ns, duration_ns;
	const char *comment; /* or NULL */
};

/* Of the two values, `text` is used unless it is NULL. */
struct pprof_label {
	const char *key, *text;
	uint64_t number;
};

struct pprof_encoder {
	const struct view *view;
	size_t most_frames, longest_name, longest_path; /* the rest is cut off */
	struct buffer message;
	struct interner strings;
	struct map locations; /* their ids, by frame */
	size_t type_count, sample_count;
};

void pprof_encoder_begin(struct pprof_encoder *encoder, const struct pprof_header *header);

/* There is one value for each of the header's types. */
void pprof_encoder_add_sample(struct pprof_encoder *encoder, const struct view_stack *stack,
			      const uint64_t *values, const struct pprof_label *labels,
			      size_t label_count);

/* Appends the message to `gzipped`, and leaves the encoder empty. */
MUST_CHECK struct error *pprof_encoder_finish(struct pprof_encoder *encoder,
					      struct buffer *gzipped);
