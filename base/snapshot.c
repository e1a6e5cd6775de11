#include "base/snapshot.h"

#include <string.h>

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
	for (size_t i = 0; i < CAPTURE_SLOT_COUNT; i++) {
		const struct memory_range *range = &snapshot->ranges[i];
		const uint64_t offset = address - range->address;
		if (offset < range->size && size <= range->size - offset) {
			memcpy(bytes, range->bytes + offset, size);
			return true;
		}
	}
	return false;
}
