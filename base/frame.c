#include "base/frame.h"

#include <string.h>

#include "base/map.h"

uint64_t frame_name_hash(const struct frame_name *name)
{
	const uint32_t numbers[] = {name->line, name->kind, name->role, name->inlined};
	uint64_t hash = hash_bytes(numbers, sizeof numbers, 0);
	hash = hash_bytes(name->function, strlen(name->function), hash);
	return name->file ? hash_bytes(name->file, strlen(name->file), hash) : hash;
}
