/* The words around a flame graph: what was profiled, how much of it, and how complete it is. */
#pragma once

#include "base/buffer.h"
#include "report/format.h"

/* What one unit of a view's weight is. */
struct measure {
	const char *quantity; /* "CPU time", "Socket calls" */
	const char *noun;     /* "sample", "call", "byte"; "" when the weight is itself a time */
	double unit_ns;	      /* 0 when the weight stands for no time */
};

struct measure measure_of(const struct view *view);

/* Appends "1.25 s", "3.0 MiB" or "1,204 calls". */
void measure_add_amount(struct buffer *out, const struct measure *measure, double weight);

struct caption_fact {
	const char *label;
	char *value;
	bool warning; /* the profile is worse for it */
};

/* All of its text is printable. */
struct caption {
	char *title;
	VECTOR(struct caption_fact) facts;
	struct notes notes;
};

struct caption caption_of(const struct rendering *rendering);
void caption_free(struct caption *caption);
