#include "symbols/jit/code_index.h"

#include <stdbool.h>
#include <sys/param.h>

/* A node of level 0 stands for 64 entries, and each higher node for 64 nodes. */
enum { FANOUT_BITS = 6, FANOUT = 1 << FANOUT_BITS };

static size_t entries_per_node(int level)
{
	return (size_t)FANOUT << (level * FANOUT_BITS);
}

static void add_range(struct code_ranges *ranges, struct code_range range)
{
	struct code_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
	if (last && range.start <= last->end)
		last->end = MAX(last->end, range.end);
	else
		vector_push(ranges, range);
}

static struct code_ranges merge(const struct code_ranges *a, const struct code_ranges *b)
{
	struct code_ranges both = {0};
	vector_reserve(&both, a->count + b->count);
	for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
		const bool from_a =
			j == b->count || (i < a->count && a->items[i].start < b->items[j].start);
		add_range(&both, from_a ? a->items[i++] : b->items[j++]);
	}
	return both;
}

/* `count` is a power of two. */
static struct code_ranges union_of_nodes(const struct code_ranges *nodes, size_t count)
{
	if (count == 2)
		return merge(&nodes[0], &nodes[1]);
	struct code_ranges left = union_of_nodes(nodes, count / 2);
	struct code_ranges right = union_of_nodes(nodes + count / 2, count / 2);
	const struct code_ranges both = merge(&left, &right);
	vector_free(&left);
	vector_free(&right);
	return both;
}

static struct code_ranges union_of_entries(const struct code_entry *entries)
{
	struct code_range sorted[FANOUT];
	for (size_t i = 0; i < FANOUT; i++) {
		size_t place = i;
		for (; place && sorted[place - 1].start > entries[i].start; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = (struct code_range){entries[i].start, entries[i].end};
	}
	struct code_ranges ranges = {0};
	vector_reserve(&ranges, FANOUT);
	for (size_t i = 0; i < FANOUT; i++)
		add_range(&ranges, sorted[i]);
	return ranges;
}

static void add_node(struct code_index *index, int level)
{
	struct code_ranges node;
	if (level) {
		const size_t first = index->levels[level - 1].count - FANOUT;
		node = union_of_nodes(&index->levels[level - 1].items[first], FANOUT);
	} else {
		node = union_of_entries(&index->entries.items[index->entries.count - FANOUT]);
	}
	node.items = alloc_resize(node.items, node.count, sizeof *node.items);
	node.capacity = node.count;
	vector_push(&index->levels[level], node);
}

void code_index_add(struct code_index *index, const struct code_entry *entry)
{
	struct code_entry dated = *entry;
	dated.time_ns = MAX(entry->time_ns, code_index_latest_ns(index));
	vector_push(&index->entries, dated);
	for (int level = 0;
	     level < CODE_INDEX_LEVELS && index->entries.count % entries_per_node(level) == 0;
	     level++)
		add_node(index, level);
}

static bool node_covers(const struct code_ranges *node, uint64_t address)
{
	if (address < node->items[0].start || address >= node->items[node->count - 1].end)
		return false;
	size_t low = 0;
	for (size_t high = node->count; high - low > 1;) {
		const size_t middle = low + (high - low) / 2;
		if (node->items[middle].start <= address)
			low = middle;
		else
			high = middle;
	}
	return address < node->items[low].end;
}

enum direction { BACKWARD, FORWARD };

/* How many entries next to `position` a node shows to miss the address; 0 if no node does. */
static size_t entries_to_skip(const struct code_index *index, uint64_t address, size_t position,
			      enum direction direction)
{
	for (int level = CODE_INDEX_LEVELS - 1; position % FANOUT == 0 && level >= 0; level--) {
		const size_t span = entries_per_node(level);
		const size_t node = position / span - (direction == BACKWARD);
		if (position % span == 0 && node < index->levels[level].count &&
		    !node_covers(&index->levels[level].items[node], address))
			return span;
	}
	return 0;
}

/* `position` lies between entries: 0 is before the first. */
static const struct code_entry *search(const struct code_index *index, uint64_t address,
				       size_t position, enum direction direction)
{
	const size_t last_position = direction == FORWARD ? index->entries.count : 0;
	while (position != last_position) {
		size_t step = entries_to_skip(index, address, position, direction);
		if (!step) {
			const struct code_entry *entry =
				&index->entries.items[position - (direction == BACKWARD)];
			if (entry->start <= address && address < entry->end)
				return entry;
			step = 1;
		}
		position = direction == FORWARD ? position + step : position - step;
	}
	return NULL;
}

static size_t count_until(const struct code_index *index, uint64_t time_ns)
{
	size_t low = 0;
	for (size_t high = index->entries.count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (index->entries.items[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct code_entry *code_index_at(const struct code_index *index, uint64_t address,
				       uint64_t time_ns)
{
	return search(index, address, count_until(index, time_ns), BACKWARD);
}

const struct code_entry *code_index_after(const struct code_index *index, uint64_t address,
					  uint64_t time_ns)
{
	const struct code_entry *next =
		search(index, address, count_until(index, time_ns), FORWARD);
	return next ? code_index_at(index, address, next->time_ns) : NULL;
}

uint64_t code_index_latest_ns(const struct code_index *index)
{
	return index->entries.count ? index->entries.items[index->entries.count - 1].time_ns : 0;
}

void code_index_free(struct code_index *index)
{
	vector_free(&index->entries);
	for (int level = 0; level < CODE_INDEX_LEVELS; level++) {
		vector_foreach (node, &index->levels[level])
			vector_free(node);
		vector_free(&index->levels[level]);
	}
}
