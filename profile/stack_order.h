/* The order of the lines of a folded file, which is that of their bytes. */
#pragma once

#include "profile/view.h"

/* Sorts the view's stacks, and renumbers them in its events. */
void stack_order_sort(struct view *view);

/* Compares a stack of one view with a stack of another. */
int stack_order_compare(const struct view *a_view, const struct view_stack *a,
			const struct view *b_view, const struct view_stack *b);
