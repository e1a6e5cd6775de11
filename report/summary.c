#include "report/summary.h"

#include "profile/units.h"
#include "report/functions.h"
#include "report/tables.h"

enum { MOST_FUNCTIONS = 5, MOST_THREADS = 4, MOST_PEERS = 3, LONGEST_NAME = 120 };

static void write_functions(FILE *out, const struct view *view)
{
	struct function_costs costs = functions_measure(view, SORT_SELF);
	if (costs.count)
		fprintf(out, "  %6s %8s  %s\n", "self", "total", "function");
	for (size_t i = 0; i < costs.count && i < MOST_FUNCTIONS && costs.items[i].self > 0; i++) {
		const struct function_cost *cost = &costs.items[i];
		const size_t length = units_fitting_length(cost->name, LONGEST_NAME);
		fprintf(out, "  %5.1f%% %7.1f%%  %.*s%s\n", units_percent(cost->self, view->total),
			units_percent(cost->total, view->total), (int)length, cost->name,
			cost->name[length] ? "..." : "");
	}
	vector_free(&costs);
}

void summary_write_tables(FILE *out, const struct view *view)
{
	write_functions(out, view);
	tables_write_threads(out, view, "", MOST_THREADS);
	tables_write_calls(out, view, "", MOST_PEERS);
}
