#include <math.h>

#include "profile/stack_order.h"
#include "profile/units.h"
#include "report/diff.h"
#include "report/writers.h"

static void write_names(FILE *out, const struct view *view, const struct view_stack *stack)
{
	for (uint32_t i = 0; i < stack->count; i++) {
		if (i)
			putc_unlocked(';', out);
		fputs_unlocked(view->frames.items[stack->frames[i]].name, out);
	}
}

struct error *folded_write(FILE *out, const struct rendering *rendering)
{
	vector_foreach (stack, &rendering->view->stacks) {
		if (stack->weight > 0) {
			write_names(out, rendering->view, stack);
			fprintf(out, " %s\n", units_number(stack->weight).text);
		}
	}
	return NULL;
}

static struct short_text diff_weight(const struct rendering *rendering, const struct view *view,
				     double weight)
{
	if (rendering->options->absolute)
		weight = round(weight * diff_ms_per_weight(view) * 1000) / 1000;
	return units_number(weight);
}

/* Both views are sorted, so they are merged as two sorted lists are. */
struct error *folded_write_diff(FILE *out, const struct rendering *rendering)
{
	const struct view *old = rendering->baseline;
	const struct view *new = rendering->view;
	for (size_t i = 0, j = 0; i < old->stacks.count || j < new->stacks.count;) {
		int order = i == old->stacks.count ? 1 : -1;
		if (i < old->stacks.count && j < new->stacks.count)
			order = stack_order_compare(old, &old->stacks.items[i], new,
						    &new->stacks.items[j]);
		const struct view_stack *before = order <= 0 ? &old->stacks.items[i++] : NULL;
		const struct view_stack *after = order >= 0 ? &new->stacks.items[j++] : NULL;
		const double old_weight = order <= 0 ? before->weight : 0;
		const double new_weight = order >= 0 ? after->weight : 0;
		if (old_weight + new_weight > 0) {
			write_names(out, order <= 0 ? old : new, order <= 0 ? before : after);
			fprintf(out, " %s %s\n", diff_weight(rendering, old, old_weight).text,
				diff_weight(rendering, new, new_weight).text);
		}
	}
	return NULL;
}
