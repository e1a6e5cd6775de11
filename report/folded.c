#include "profile/stack_order.h"
#include "profile/units.h"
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
	for (const struct view_stack *stack = rendering->view->stacks.items;
	     stack < rendering->view->stacks.items + rendering->view->stacks.count; stack++) {
		if (stack->weight > 0) {
			write_names(out, rendering->view, stack);
			fprintf(out, " %s\n", units_number(stack->weight).text);
		}
	}
	return NULL;
}
