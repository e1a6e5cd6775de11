/* The call tree, and for --callers the trees that lead from chosen functions out to the root. */
#include <sys/param.h>

#include "profile/units.h"
#include "report/functions.h"
#include "report/tables.h"
#include "report/writers.h"

#define USUAL_PERCENT_LIMIT 0.5
#define PATH_ENDED UINT32_MAX

/* Deeper lines show their depth as a number. */
enum { MOST_INDENTS = 64 };

/* Part of a stack, read in the tree's direction. */
struct path {
	const struct view_stack *stack;
	uint32_t start;
	uint32_t frame; /* at the depth being split, or PATH_ENDED */
};

/* The paths that agree as far as `depth`. */
struct branch {
	struct path *paths;
	size_t count;
	uint32_t depth;
	const char *name;
	double total, self;
};

struct tree {
	const struct view *view;
	bool outward;
	double least_weight;
	VECTOR(struct path) paths;
	VECTOR(struct branch) pending; /* a stack, as call stacks are too deep for recursion */
};

static uint32_t frame_at(const struct tree *tree, const struct path *path, uint32_t depth)
{
	if (tree->outward)
		return depth <= path->start ? path->stack->frames[path->start - depth] : PATH_ENDED;
	return depth < path->stack->count ? path->stack->frames[depth] : PATH_ENDED;
}

static int compare_paths(const void *left, const void *right)
{
	return COMPARE(((const struct path *)left)->frame, ((const struct path *)right)->frame);
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct branch *a = left;
	const struct branch *b = right;
	return a->total != b->total ? COMPARE(a->total, b->total) : strcmp(b->name, a->name);
}

static void offer_branch(struct tree *tree, struct path *paths, size_t count, uint32_t depth)
{
	struct branch branch = {paths, count, depth, tree->view->frames.items[paths->frame].name};
	for (const struct path *path = paths; path < paths + count; path++) {
		const struct view_stack *stack = path->stack;
		const bool ends = tree->outward ? stack->frames[path->start] ==
							  stack->frames[stack->count - 1]
						: depth + 1 == stack->count;
		branch.total += stack->weight;
		branch.self += ends ? stack->weight : 0;
	}
	if (branch.total > 0 && branch.total >= tree->least_weight)
		vector_push(&tree->pending, branch);
}

static void split(struct tree *tree, struct path *paths, size_t count, uint32_t depth)
{
	bool forks = false;
	for (size_t i = 0; i < count; i++) {
		paths[i].frame = frame_at(tree, &paths[i], depth);
		forks |= paths[i].frame != paths[0].frame;
	}
	if (forks)
		qsort(paths, count, sizeof *paths, compare_paths);
	const size_t first = tree->pending.count;
	for (size_t start = 0, end = 0; start < count && paths[start].frame != PATH_ENDED;
	     start = end) {
		while (end < count && paths[end].frame == paths[start].frame)
			end++;
		offer_branch(tree, paths + start, end - start, depth);
	}
	if (tree->pending.count > first)
		qsort(tree->pending.items + first, tree->pending.count - first,
		      sizeof(struct branch), compare_lightest_first);
}

static void write_branches(FILE *out, struct tree *tree)
{
	const struct view *view = tree->view;
	split(tree, tree->paths.items, tree->paths.count, 0);
	if (tree->pending.count)
		fprintf(out, "\n  %6s %10s  %6s  %s\n", "total", units_column_name(view), "self",
			tree->outward ? "function, and below it its callers" : "call tree");
	while (tree->pending.count) {
		const struct branch branch = tree->pending.items[--tree->pending.count];
		fprintf(out, "  %5.1f%% %10s  %5.1f%%  %*s",
			units_percent(branch.total, view->total),
			units_weight(view, branch.total).text,
			units_percent(branch.self, view->total),
			2 * (int)MIN(branch.depth, MOST_INDENTS), "");
		if (branch.depth > MOST_INDENTS)
			fprintf(out, "(%u) ", branch.depth);
		fprintf(out, "%s\n", branch.name);
		split(tree, branch.paths, branch.count, branch.depth + 1);
	}
}

/* From each chosen function's outermost call, whose callers are more than the function itself. */
static void add_outward_paths(struct tree *tree, const bool *chosen)
{
	AUTO_FREE const struct view_stack **last_stacks =
		alloc_zeroed(tree->view->frames.count, sizeof *last_stacks);
	vector_foreach (stack, &tree->view->stacks) {
		for (uint32_t i = 0; i < stack->count; i++) {
			const uint32_t frame = stack->frames[i];
			if (chosen[frame] && last_stacks[frame] != stack)
				vector_push(&tree->paths, {.stack = stack, .start = i});
			last_stacks[frame] = stack;
		}
	}
}

struct error *tree_write(FILE *out, const struct rendering *rendering)
{
	const struct view *view = rendering->view;
	const struct report_options *options = rendering->options;
	struct tree tree = {.view = view, .outward = options->callers};
	tree.least_weight = view->total * format_percent_limit(options, USUAL_PERCENT_LIMIT) / 100;
	if (options->callers) {
		AUTO_FREE bool *chosen = NULL;
		TRY(functions_choose(view, options->callers, &chosen));
		add_outward_paths(&tree, chosen);
		/* The usual limit must not hide the very function that was asked for. */
		if (options->percent_limit < 0) {
			double weight = 0;
			vector_foreach (path, &tree.paths)
				weight += path->stack->weight;
			tree.least_weight = MIN(weight, view->total) * USUAL_PERCENT_LIMIT / 100;
		}
	} else {
		vector_foreach (stack, &view->stacks)
			vector_push(&tree.paths, {.stack = stack});
	}
	tables_write_heading(out, rendering);
	write_branches(out, &tree);
	vector_free(&tree.paths);
	vector_free(&tree.pending);
	return NULL;
}
