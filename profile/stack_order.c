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
	for (uint32_t i = 0; i < shared; i++) {
		const int order =
			compare_names(a_view->frames.items[a->frames[i]].name, i + 1 == a->count,
				      b_view->frames.items[b->frames[i]].name, i + 1 == b->count);
		if (order)
			return order;
	}
	return 0;
}

/*
 * Comparing names would be most of the work for a large profile. So each token (a frame within a
 * stack, or at its leaf) gets its rank once, and stacks are sorted by keys that pack several ranks:
 * first all of them by their outermost frames, then each run of equal keys by the next frames.
 */
struct keyed_stack {
	uint64_t key;
	uint32_t stack;
};

struct run {
	size_t start, count;
	uint32_t depth;
};

struct sorter {
	const struct view *view;
	uint32_t *ranks; /* by token, from 1 */
	unsigned rank_bits;
	struct keyed_stack *order;
	VECTOR(struct run) unsorted;
};

static uint32_t token_at(const struct view_stack *stack, uint32_t depth)
{
	return 2 * stack->frames[depth] + (depth + 1 == stack->count);
}

static int compare_tokens(const void *left, const void *right, void *frames)
{
	const struct view_frame *frame = frames;
	const uint32_t a = *(const uint32_t *)left;
	const uint32_t b = *(const uint32_t *)right;
	return compare_names(frame[a / 2].name, a % 2, frame[b / 2].name, b % 2);
}

static void rank_tokens(struct sorter *sorter)
{
	const struct view *view = sorter->view;
	sorter->ranks = alloc_zeroed(2 * view->frames.count, sizeof *sorter->ranks);
	vector_foreach (stack, &view->stacks)
		for (uint32_t depth = 0; depth < stack->count; depth++)
			sorter->ranks[token_at(stack, depth)] = 1;
	AUTO_FREE uint32_t *tokens = alloc_zeroed(2 * view->frames.count, sizeof *tokens);
	uint32_t count = 0;
	for (uint32_t token = 0; token < 2 * view->frames.count; token++)
		if (sorter->ranks[token])
			tokens[count++] = token;
	qsort_r(tokens, count, sizeof *tokens, compare_tokens, view->frames.items);
	for (uint32_t i = 0; i < count; i++)
		sorter->ranks[tokens[i]] = i + 1;
	sorter->rank_bits = 32 - (unsigned)__builtin_clz(count | 1);
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(((const struct keyed_stack *)left)->key,
		       ((const struct keyed_stack *)right)->key);
}

static void sort_run(struct sorter *sorter, struct run run)
{
	struct keyed_stack *order = sorter->order + run.start;
	const uint32_t end_depth = run.depth + 64 / sorter->rank_bits;
	bool sorted = true;
	for (size_t i = 0; i < run.count; i++) {
		const struct view_stack *stack = &sorter->view->stacks.items[order[i].stack];
		uint64_t key = 0;
		for (uint32_t depth = run.depth; depth < end_depth; depth++)
			key = key << sorter->rank_bits |
			      (depth < stack->count ? sorter->ranks[token_at(stack, depth)] : 0);
		order[i].key = key;
		sorted &= !i || order[i - 1].key <= key;
	}
	if (!sorted)
		qsort(order, run.count, sizeof *order, compare_keys);
	/* Stacks are distinct, so those with equal keys have more frames to tell them apart. */
	for (size_t start = 0, end = 0; start < run.count; start = end) {
		while (end < run.count && order[end].key == order[start].key)
			end++;
		if (end - start > 1)
			vector_push(&sorter->unsorted, {run.start + start, end - start, end_depth});
	}
}

static void apply_order(struct view *view, const struct keyed_stack *order)
{
	const size_t count = view->stacks.count;
	AUTO_FREE struct view_stack *unsorted =
		alloc_copy(view->stacks.items, count * sizeof *unsorted);
	AUTO_FREE uint32_t *numbers = alloc_zeroed(count, sizeof *numbers);
	for (uint32_t i = 0; i < count; i++) {
		view->stacks.items[i] = unsorted[order[i].stack];
		numbers[order[i].stack] = i;
	}
	vector_foreach (event, &view->events)
		event->stack = numbers[event->stack];
}

void stack_order_sort(struct view *view)
{
	struct sorter sorter = {.view = view,
				.order = alloc_zeroed(view->stacks.count, sizeof *sorter.order)};
	rank_tokens(&sorter);
	for (uint32_t i = 0; i < view->stacks.count; i++)
		sorter.order[i].stack = i;
	vector_push(&sorter.unsorted, {.count = view->stacks.count});
	while (sorter.unsorted.count)
		sort_run(&sorter, sorter.unsorted.items[--sorter.unsorted.count]);
	apply_order(view, sorter.order);
	free(sorter.ranks);
	free(sorter.order);
	vector_free(&sorter.unsorted);
}
