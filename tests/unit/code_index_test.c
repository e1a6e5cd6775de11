#include "symbols/jit/code_index.h"

#include "tests/unit/unit.h"

static bool covers(const struct code_entry *entry, uint64_t address)
{
	return entry->start <= address && address < entry->end;
}

/* The model: entries are told apart by their names, and 0 is none. */
static uint32_t model_at(const struct code_entry *entries, size_t count, uint64_t address,
			 uint64_t time_ns)
{
	uint32_t name = 0;
	for (size_t i = 0; i < count; i++)
		if (entries[i].time_ns <= time_ns && covers(&entries[i], address))
			name = entries[i].name;
	return name;
}

static uint32_t model_after(const struct code_entry *entries, size_t count, uint64_t address,
			    uint64_t time_ns)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i].time_ns > time_ns && covers(&entries[i], address))
			return model_at(entries, count, address, entries[i].time_ns);
	return 0;
}

static uint32_t name_of(const struct code_entry *entry)
{
	return entry ? entry->name : 0;
}

static void compare_with_model(uint64_t seed, size_t count, uint64_t addresses, size_t queries)
{
	struct code_index index = {0};
	AUTO_FREE struct code_entry *entries = alloc_zeroed(count, sizeof *entries);
	uint64_t time_ns = 1;
	for (size_t added = 0; added < count;) {
		const uint64_t start = random_below(&seed, addresses);
		const uint64_t largest = random_below(&seed, count / 4 + 1) ? 16 : addresses / 4;
		time_ns += random_below(&seed, 3);
		entries[added] =
			(struct code_entry){.start = start,
					    .end = start + 1 + random_below(&seed, largest),
					    .time_ns = time_ns,
					    .name = (uint32_t)added + 1};
		code_index_add(&index, &entries[added++]);
		for (size_t i = added == count ? queries : random_below(&seed, count) < queries; i;
		     i--) {
			const struct code_entry *near = &entries[random_below(&seed, added)];
			const uint64_t address = near->start + random_below(&seed, 24) - 4;
			const uint64_t when = random_below(&seed, time_ns + 2);
			assert_int_equal(name_of(code_index_at(&index, address, when)),
					 model_at(entries, added, address, when));
			assert_int_equal(name_of(code_index_after(&index, address, when)),
					 model_after(entries, added, address, when));
		}
	}
	code_index_free(&index);
}

TEST(crowded_addresses_agree_with_the_model)
{
	for (uint64_t seed = 1; seed <= 40; seed++)
		compare_with_model(seed, 8 * seed, 400, 300);
}

TEST(sparse_addresses_agree_with_the_model_on_every_level_of_the_tree)
{
	compare_with_model(1, 9000, 1 << 17, 600);
	compare_with_model(2, 270000, 1 << 24, 100);
}

TEST(an_entry_dated_before_its_predecessor_takes_that_time)
{
	struct code_index index = {0};
	code_index_add(&index,
		       &(struct code_entry){.start = 1, .end = 2, .time_ns = 20, .name = 1});
	code_index_add(&index,
		       &(struct code_entry){.start = 5, .end = 6, .time_ns = 10, .name = 2});
	assert_null(code_index_at(&index, 5, 19));
	assert_int_equal(name_of(code_index_at(&index, 5, 20)), 2);
	code_index_free(&index);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(crowded_addresses_agree_with_the_model),
		cmocka_unit_test(sparse_addresses_agree_with_the_model_on_every_level_of_the_tree),
		cmocka_unit_test(an_entry_dated_before_its_predecessor_takes_that_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
