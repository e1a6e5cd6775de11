#include "report/summary.h"

#include "profile/units.h"
#include "report/functions.h"

void summary_write_tables(FILE *out, const struct view *view)
{
	struct function_costs costs = functions_measure(view, SORT_SELF);
	for (size_t i = 0; i < costs.count && i < 5 && costs.items[i].self > 0; i++)
		fprintf(out, "  %5.1f%%  %s\n", units_percent(costs.items[i].self, view->total),
			costs.items[i].name);
	vector_free(&costs);
}
