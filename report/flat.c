#include "profile/units.h"
#include "report/functions.h"
#include "report/writers.h"

struct error *flat_write(FILE *out, const struct rendering *rendering)
{
	const struct view *view = rendering->view;
	struct function_costs costs = functions_measure(view, rendering->options->sort);
	fprintf(out, "%7s %7s  %s\n", "self", "total", "function");
	vector_foreach (cost, &costs)
		fprintf(out, "%6.1f%% %6.1f%%  %s\n", units_percent(cost->self, view->total),
			units_percent(cost->total, view->total), cost->name);
	vector_free(&costs);
	return NULL;
}
