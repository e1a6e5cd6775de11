#include "report/viewer/boxes.h"

struct entry {
	const struct view_stack *stack;
	enum side_index side;
	uint32_t key; /* the frame at the current depth; NO_FRAME where the stack has ended */
};

struct layout {
	const struct graph *graph;
	double total, least_width;
	uint32_t max_rows;
	struct boxes boxes;
};

static int compare_keys(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(a->key, b->key);
}

static void sort_at_depth(const struct graph *graph, struct entry *entries, size_t count,
			  uint32_t depth)
{
	bool sorted = true;
	for (struct entry *entry = entries; entry < entries + count; entry++) {
		const uint32_t *numbers = graph->sides[entry->side].frame_numbers;
		entry->key = depth < entry->stack->count ? numbers[entry->stack->frames[depth]]
							 : NO_FRAME;
		sorted = sorted && (entry == entries || entry[-1].key <= entry->key);
	}
	if (!sorted)
		qsort(entries, count, sizeof *entries, compare_keys);
}

static void weigh(const struct graph *graph, const struct entry *entries, size_t count,
		  struct box *box)
{
	for (const struct entry *entry = entries; entry < entries + count; entry++)
		box->weights[entry->side] += entry->stack->weight * graph->sides[entry->side].scale;
}

/* Adds `parent` and all above it. `entries` are the stacks that pass through it. */
static void add_subtree(struct layout *layout, const struct box *parent, struct entry *entries,
			size_t count)
{
	if (parent->row == layout->max_rows) {
		layout->boxes.cut = true;
		return;
	}
	vector_push(&layout->boxes.all, *parent);
	if (parent->row >= layout->boxes.rows)
		layout->boxes.rows = parent->row + 1;

	sort_at_depth(layout->graph, entries, count, parent->row);
	double left = parent->left;
	for (size_t first = 0, end = 0; first < count && entries[first].key != NO_FRAME;
	     first = end) {
		while (end < count && entries[end].key == entries[first].key)
			end++;
		struct box box = {.frame = layout->graph->frames.items[entries[first].key],
				  .row = parent->row + 1,
				  .left = left};
		weigh(layout->graph, entries + first, end - first, &box);
		box.width = (box.weights[SIDE_NEW] + box.weights[SIDE_OLD]) / layout->total;
		if (box.width >= layout->least_width)
			add_subtree(layout, &box, entries + first, end - first);
		left += box.width;
	}
}

struct boxes boxes_lay_out(const struct graph *graph, double least_width, uint32_t max_rows)
{
	VECTOR(struct entry) entries = {0};
	for (enum side_index side = 0; side < graph->side_count; side++)
		vector_foreach (stack, &graph->sides[side].view->stacks)
			vector_push(&entries, (struct entry){.stack = stack, .side = side});

	struct layout layout = {.graph = graph, .least_width = least_width, .max_rows = max_rows};
	if (entries.count) {
		struct box root = {.width = 1};
		weigh(graph, entries.items, entries.count, &root);
		layout.total = root.weights[SIDE_NEW] + root.weights[SIDE_OLD];
		if (layout.total > 0)
			add_subtree(&layout, &root, entries.items, entries.count);
	}
	vector_free(&entries);
	return layout.boxes;
}
