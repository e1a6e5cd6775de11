#include "unwind/plan.h"

#include <stdlib.h>

#include "base/alloc.h"

bool plans_set(struct plans *plans, const struct plan_change *change)
{
	struct map_entry *entry = map_insert(&plans->by_tid, (uint32_t)change->tid);
	if (!entry->pointer)
		entry->pointer = alloc_zeroed(CAPTURE_SLOT_COUNT, sizeof(struct capture_read));
	struct capture_read *read = (struct capture_read *)entry->pointer + change->slot;
	if (read->length == change->read.length &&
	    capture_address_equals(&read->start, &change->read.start) &&
	    capture_address_equals(&read->end, &change->read.end))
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
