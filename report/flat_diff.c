#include <math.h>

#include "base/text.h"
#include "profile/units.h"
#include "report/diff.h"
#include "report/tables.h"
#include "report/writers.h"

#define USUAL_PERCENT_LIMIT 0.1
#define LEAST_SHOWN 0.05

static void write_side(FILE *out, const char *label, const struct rendering *side)
{
	AUTO_FREE char *subject = text_printable(format_subject(side));
	fprintf(out, "%s: %s%s", label, subject, *subject ? ": " : "");
	tables_write_total(out, side->view);
	putc('\n', out);
}

/* Returns whether it carries the mark of noise. */
static bool write_change(FILE *out, const struct change *change)
{
	const double difference = change->new - change->old;
	const bool shown = fabs(difference) >= LEAST_SHOWN;
	fprintf(out, shown ? "%+9.1f" : "%9.1f", shown ? difference : 0);
	fprintf(out, "%c %8.1f %8.1f  ", shown && change->noise ? '~' : ' ', change->old,
		change->new);
	return shown && change->noise;
}

static void write_changes(FILE *out, const struct function_changes *changes)
{
	if (!changes->count) {
		fputs("none\n", out);
		return;
	}
	fprintf(out, "%9s  %8s %8s  %9s  %8s %8s  %s\n", "self", "old", "new", "total", "old",
		"new", "function");
	bool marked = false;
	vector_foreach (function, changes) {
		marked |= write_change(out, &function->self);
		marked |= write_change(out, &function->total);
		fprintf(out, "%s\n", function->name);
	}
	if (marked)
		fputs("\n~ marks a change that is within sampling noise.\n", out);
}

struct error *flat_write_diff(FILE *out, const struct rendering *rendering)
{
	const struct view *old = rendering->baseline;
	const struct view *new = rendering->view;
	write_side(out, "old",
		   &(struct rendering){.view = old, .options = &(struct report_options){0}});
	write_side(out, "new", rendering);
	const double old_ms = old->total * diff_ms_per_weight(old);
	const double new_ms = new->total *diff_ms_per_weight(new);
	const char *per_run = old->facts->runs > 1 || new->facts->runs > 1 ? " per run" : "";
	if (old_ms > 0 && new_ms > 0)
		fprintf(out, "time%s: %.1f ms to %.1f ms, %+.1f ms (%+.1f%%)\n", per_run, old_ms,
			new_ms, new_ms - old_ms, units_percent(new_ms - old_ms, old_ms));

	if (rendering->options->absolute)
		fprintf(out, "\nChanges in milliseconds%s:\n", per_run);
	else
		fputs("\nChanges in percentage points of the total:\n", out);
	struct function_changes changes = diff_functions(rendering, USUAL_PERCENT_LIMIT);
	write_changes(out, &changes);
	vector_free(&changes);
	return NULL;
}
