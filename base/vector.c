#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	const size_t doubled = *capacity ? *capacity * 2 : 8;
	*capacity = needed > doubled ? needed : doubled;
	return alloc_resize(items, *capacity, item_size);
}
