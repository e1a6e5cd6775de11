#include "symbols/jit/code_watch.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
	BLOCK_SIZE = 1024,
	MOST_BLOCKS = 1 << 17,
	MOST_CHANGES = 1 << 10, /* that a block remembers */
	BLOCKS_PER_SWEEP = 128,
	/* A patch rewrites a call or a pointer or two; new code differs almost everywhere. */
	PATCH_WINDOW = 64,
	LARGEST_PATCH = 28,
};

/* Code is taken to have been the same for this long before the first look at it. */
static const uint64_t TRUSTED_LAG_NS = 250 * NS_PER_MS;

/* It happened after `before_ns` and by `seen_ns`, between the two addresses. */
struct code_change {
	uint64_t before_ns, seen_ns;
	uint64_t start, end;
};

struct code_block {
	uint64_t address;
	uint64_t checked_ns;
	bool awaited;
	uint32_t forgotten;		    /* changes before the first of `changes` */
	VECTOR(struct code_change) changes; /* the very first stands for the first copy */
	uint8_t bytes[BLOCK_SIZE];
};

static struct code_block *find_block(const struct code_watch *watch, uint64_t address)
{
	return map_get(&watch->blocks, address / BLOCK_SIZE);
}

static void add_change(struct code_block *block, uint64_t seen_ns, size_t start, size_t end)
{
	if (block->changes.count == MOST_CHANGES) {
		block->changes.count /= 2;
		block->forgotten += MOST_CHANGES / 2;
		memcpy(block->changes.items, block->changes.items + MOST_CHANGES / 2,
		       block->changes.count * sizeof *block->changes.items);
	}
	vector_push(&block->changes,
		    {block->checked_ns, seen_ns, block->address + start, block->address + end});
}

static void add_differences(const struct code_watch *watch, struct code_block *block,
			    const uint8_t *bytes, uint64_t now_ns)
{
	for (size_t window = 0; window < BLOCK_SIZE; window += PATCH_WINDOW) {
		size_t count = 0;
		size_t start = BLOCK_SIZE;
		size_t end = 0;
		for (size_t i = window; i < window + PATCH_WINDOW; i++) {
			if (bytes[i] != block->bytes[i]) {
				count++;
				start = MIN(start, i);
				end = i + 1;
			}
		}
		if (count > (watch->ignores_patches ? LARGEST_PATCH : 0))
			add_change(block, now_ns, start, end);
	}
}

static bool compare(const struct code_watch *watch, struct code_block *block, uint64_t now_ns)
{
	uint8_t bytes[BLOCK_SIZE];
	if (!watch->read(watch->context, block->address, bytes, sizeof bytes))
		return false;
	if (memcmp(bytes, block->bytes, sizeof bytes)) {
		add_differences(watch, block, bytes, now_ns);
		memcpy(block->bytes, bytes, sizeof bytes);
	}
	block->checked_ns = now_ns;
	return true;
}

static void add_block(struct code_watch *watch, uint64_t address, uint64_t now_ns)
{
	struct code_block first = {.address = address - address % BLOCK_SIZE};
	if (watch->blocks.count >= MOST_BLOCKS ||
	    !watch->read(watch->context, first.address, first.bytes, sizeof first.bytes))
		return;
	add_change(&first, now_ns - MIN(now_ns, TRUSTED_LAG_NS), 0, 0);
	first.checked_ns = now_ns;
	map_insert(&watch->blocks, address / BLOCK_SIZE)->pointer =
		alloc_copy(&first, sizeof first);
}

void code_watch_check(struct code_watch *watch, uint64_t address, bool surely_changed,
		      uint64_t now_ns)
{
	struct code_block *block = find_block(watch, address);
	if (!block)
		add_block(watch, address, now_ns);
	else if (!compare(watch, block, now_ns) && surely_changed)
		add_change(block, now_ns, address % BLOCK_SIZE, address % BLOCK_SIZE + 1);
}

void code_watch_await(struct code_watch *watch, uint64_t address)
{
	struct code_block *block = find_block(watch, address);
	if (block && !block->awaited) {
		block->awaited = true;
		vector_push(&watch->awaiting, block);
	}
}

void code_watch_sweep(struct code_watch *watch, uint64_t now_ns)
{
	for (size_t i = MIN(watch->awaiting.count, (size_t)BLOCKS_PER_SWEEP); i; i--) {
		watch->next_awaiting = (watch->next_awaiting + 1) % watch->awaiting.count;
		compare(watch, watch->awaiting.items[watch->next_awaiting], now_ns);
	}
}

uint32_t code_watch_epoch(const struct code_watch *watch, uint64_t address, uint64_t time_ns)
{
	const struct code_block *block = find_block(watch, address);
	if (!block)
		return 0;
	size_t count = block->changes.count;
	while (count && block->changes.items[count - 1].seen_ns > time_ns)
		count--;
	return count ? block->forgotten + (uint32_t)count : 0;
}

static bool touches(const struct code_change *change, const struct code_entry *entry)
{
	return MAX(change->start, entry->start) < MIN(change->end, entry->end);
}

bool code_watch_outdates(const struct code_watch *watch, uint64_t address, uint32_t epoch,
			 const struct code_entry *entry)
{
	const struct code_block *block = find_block(watch, address);
	for (size_t i = 0; block && i + block->forgotten < epoch; i++) {
		const struct code_change *change = &block->changes.items[i];
		if (change->before_ns >= entry->time_ns && touches(change, entry))
			return true;
	}
	return false;
}

enum code_continuity code_watch_until(const struct code_watch *watch, uint64_t address,
				      uint32_t epoch, uint64_t sample_ns,
				      const struct code_entry *entry)
{
	const struct code_block *block = find_block(watch, address);
	if (block && block->forgotten > epoch)
		return CODE_CHANGED;
	for (size_t i = block ? epoch - block->forgotten : 0; block && i < block->changes.count;
	     i++) {
		/* An entry's time is the earliest at which it can have been written. */
		const struct code_change *change = &block->changes.items[i];
		if (change->before_ns <= entry->time_ns + TRUSTED_LAG_NS && touches(change, entry))
			return CODE_CHANGED;
	}
	return epoch || entry->time_ns <= sample_ns + TRUSTED_LAG_NS ? CODE_STAYED : CODE_UNSEEN;
}

void code_watch_free(struct code_watch *watch)
{
	map_foreach (entry, &watch->blocks) {
		struct code_block *block = entry->pointer;
		vector_free(&block->changes);
		free(block);
	}
	map_free(&watch->blocks);
	vector_free(&watch->awaiting);
}
