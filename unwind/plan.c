#include "unwind/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static bool same_address(const struct capture_address *a, const struct capture_address *b)
{
	return a->base == b->base && a->base_register == b->base_register &&
	       a->offset == b->offset && a->dereferences == b->dereferences &&
	       memcmp(a->then_add, b->then_add, sizeof a->then_add) == 0;
}

bool plans_set(struct plans *plans, const struct plan_change *change)
{
	struct map_entry *entry = map_insert(&plans->by_tid, (uint32_t)change->tid);
	if (!entry->pointer)
		entry->pointer = alloc_zeroed(CAPTURE_SLOT_COUNT, sizeof(struct capture_read));
	struct capture_read *read = (struct capture_read *)entry->pointer + change->slot;
	if (read->length == change->read.length &&
	    same_address(&read->start, &change->read.start) &&
	    same_address(&read->end, &change->read.end))
		return false;
	*read = change->read;
	return true;
}

void plans_end_thread(struct plans *plans, pid_t tid)
{
	free(map_get(&plans->by_tid, (uint32_t)tid));
	map_remove(&plans->by_tid, (uint32_t)tid);
}

void plans_free(struct plans *plans)
{
	map_foreach (entry, &plans->by_tid)
		free(entry->pointer);
	map_free(&plans->by_tid);
}
