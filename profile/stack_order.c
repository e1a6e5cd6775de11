#include "profile/stack_order.h"

/* A name is followed by ';', or at the leaf by a space and a count. */
static int compare_names(const char *a, bool a_is_leaf, const char *b, bool b_is_leaf)
{
	const char *a_rest = a_is_leaf ? " 0" : ";";
	const char *b_rest = b_is_leaf ? " 0" : ";";
	for (;; a++, b++) {
		if (!*a && a_rest)
			a = a_rest, a_rest = NULL;
		if (!*b && b_rest)
			b = b_rest, b_rest = NULL;
		if (*a != *b || !*a)
			return COMPARE((uint8_t)*a, (uint8_t)*b);
	}
}

int stack_order_compare(const struct view *a_view, const struct view_stack *a,
			const struct view *b_view, const struct view_stack *b)
{
	const uint32_t shared = a->count < b->count ? a->count : b->count;
	uint32_t i = 0;
	while (a_view == b_view && i + 1 < shared && a->frames[i] == b->frames[i])
		i++;
	for (; i < shared; i++) {
		const int order =
			compare_names(a_view->frames.items[a->frames[i]].name, i + 1 == a->count,
				      b_view->frames.items[b->frames[i]].name, i + 1 == b->count);
		if (order)
			return order;
	}
	return 0;
}

static int compare_numbered(const void *a, const void *b, void *context)
{
	const struct view *view = context;
	return stack_order_compare(view, &view->stacks.items[*(const uint32_t *)a], view,
				   &view->stacks.items[*(const uint32_t *)b]);
}

void stack_order_sort(struct view *view)
{
	const size_t count = view->stacks.count;
	AUTO_FREE uint32_t *order = alloc_zeroed(count, sizeof *order);
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof *order, compare_numbered, view);

	AUTO_FREE struct view_stack *unsorted =
		alloc_copy(view->stacks.items, count * sizeof *unsorted);
	AUTO_FREE uint32_t *numbers = alloc_zeroed(count, sizeof *numbers);
	for (uint32_t i = 0; i < count; i++) {
		view->stacks.items[i] = unsorted[order[i]];
		numbers[order[i]] = i;
	}
	vector_foreach (event, &view->events)
		event->stack = numbers[event->stack];
}
