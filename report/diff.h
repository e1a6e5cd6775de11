/*
 * Compares the two views of a rendering, function by function: in percentage points of each side's
 * total, or with `absolute` in milliseconds. Milliseconds are those of one run, where several were
 * merged.
 */
#pragma once

#include "report/format.h"

/* Whether the two sides can be compared as the options ask. All else assumes that. */
MUST_CHECK struct error *diff_check(const struct rendering *rendering);

/* The milliseconds of one run that a unit of the view's weight stands for, or 0 if unknown. */
double diff_ms_per_weight(const struct view *view);

struct change {
	double old, new; /* in percent or milliseconds */
	bool noise;	 /* sampling alone could explain the difference */
};

struct function_change {
	const char *name;
	struct change self, total;
};

/* Free it with vector_free(). */
struct function_changes VECTOR_OF(struct function_change);

/*
 * The largest first, and by default those in self before those that only callees caused. The limit
 * applies unless the options have one.
 */
struct function_changes diff_functions(const struct rendering *rendering, double percent_limit);

struct growth {
	double old_ms, new_ms; /* 0 for folded files, which are taken to have one rate */
	double percent;	       /* infinite if the old side is empty */
	char *culprits;	       /* "parse +120 ms (under load, main), hash +30.0 ms"; to be freed */
};

/* How much the total grew, and the functions that account for most of that. */
MUST_CHECK struct error *diff_growth(const struct rendering *rendering, struct growth *growth);
