/* Puts together the names of one address, from the innermost inlined call outward. */
#pragma once

#include <string.h>

#include "base/frame.h"

/* What was there is inlined into `outer`. A list that is full loses its middle. */
static inline void inlined_names_add(struct frame_names *names, struct frame_name outer)
{
	if (names->count == MAX_INLINED_FRAMES) {
		struct frame_name *middle = &names->frames[MAX_INLINED_FRAMES / 2];
		memmove(middle, middle + 1, (MAX_INLINED_FRAMES / 2 - 1) * sizeof *middle);
		names->count--;
	}
	if (names->count)
		names->frames[names->count - 1].inlined = true;
	names->frames[names->count++] = outer;
}
