#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"
#include "tests/unit/unit.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static const char *name_at(const struct code_log *log, uint64_t address, uint64_t time_ns)
{
	const struct code_entry *entry = code_index_at(&log->index, address, time_ns);
	return entry && entry->name ? code_log_text(log, entry->name) : "";
}

/* Offers the bytes in pieces, as a growing file does. */
static struct code_log parse(bool is_map, const char *bytes, size_t size, size_t piece)
{
	struct code_log log = {0};
	struct perf_map_parser map = {0};
	struct jitdump_parser dump = {0};
	for (size_t used = 0, known = 0; known < size;) {
		known = size - known > piece ? known + piece : size;
		AUTO_FREE char *rest = alloc_copy(bytes + used, known - used);
		used += is_map ? perf_map_parse(&map, rest, known - used, 7, &log)
			       : jitdump_parse(&dump, rest, known - used, 7, &log);
	}
	return log;
}

TEST(a_map_reads_the_same_however_it_is_spelled_or_flushed)
{
	static const char *const spellings[] = {
		"7fa0 1c one two\nb0 8 f\n",
		"0x00007fa0 0x001c one two\n0xb0 0x8 f\n",
		"0X7FA0 1C one two\nB0 8 f\n",
		"7fa0 1c one two\r\nb0 8 f\r\n",
		"7fa0 1c one two\rb0 8 f\r",
		"\357\273\2777fa0 1c one two\nb0 8 f\n",
		"\n \n  7fa0\t1c \t one two \n\r\n\nb0\t8\tf\n",
	};
	for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
		for (size_t piece = 1; piece < 50; piece++) {
			struct code_log log =
				parse(true, spellings[i], strlen(spellings[i]), piece);
			assert_string_equal(name_at(&log, 0x7f9f, 7), "");
			assert_string_equal(name_at(&log, 0x7fa0, 7), "one two");
			assert_string_equal(name_at(&log, 0x7fbb, 7), "one two");
			assert_string_equal(name_at(&log, 0x7fbc, 7), "");
			assert_string_equal(name_at(&log, 0xb7, 7), "f");
			assert_int_equal(log.damaged, 0);
			code_log_free(&log);
		}
	}
}

TEST(a_broken_line_costs_that_line_only_and_is_counted)
{
	struct code_log log = parse(true,
				    BYTES("10 10 old\n"
					  "no numbers\n"
					  "20 10\n"
					  "-20 10 negative\n"
					  "10000000000000020 10 too_wide\n"
					  "ffffffffffffffff 30 wraps\n"
					  "10 10 nul\0inside\n"
					  "30 10 not\xffutf8\n"
					  "40 10 first\nhalf\n"
					  "50 10 last\n"),
				    4096);
	assert_string_equal(name_at(&log, 0x10, 7), "");
	assert_string_equal(name_at(&log, 0x20, 7), "");
	assert_string_equal(name_at(&log, 0x30, 7), "not\xffutf8");
	assert_string_equal(name_at(&log, 0x40, 7), "first");
	assert_string_equal(name_at(&log, 0x50, 7), "last");
	assert_int_equal(log.damaged, 8);
	code_log_free(&log);
}

TEST(an_endless_line_is_dropped_as_it_arrives)
{
	AUTO_BUFFER struct buffer map = {0};
	buffer_printf(&map, "10 10 %0*d\n20 10 next\n", 4 * CODE_LOG_LONGEST_NAME, 1);
	for (size_t piece = 5000; piece < map.count * 10; piece *= 10) {
		struct code_log log = parse(true, map.items, map.count, piece);
		assert_string_equal(name_at(&log, 0x10, 7), "");
		assert_string_equal(name_at(&log, 0x20, 7), "next");
		assert_int_equal(log.damaged, 1);
		code_log_free(&log);
	}
}

#define ADD_WORDS(buffer, ...)                                                                     \
	buffer_add(buffer, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

/* Loads "f" with two lines at 100, moves it at 200, and loads "g" in its new place at 300. */
static struct buffer sample_jitdump(uint64_t flags)
{
	struct buffer dump = {0};
	ADD_WORDS(&dump, PAIR(0x4a695444, 1), PAIR(40, 62), 0, 0, flags);
	ADD_WORDS(&dump, PAIR(2, 32 + 21 + 18), 99, 0x1000, 2, 0x1000, PAIR(11, 0));
	buffer_add(&dump, "a.js", 5);
	ADD_WORDS(&dump, 0x1004, PAIR(12, 0));
	buffer_add(&dump, "\xff", 2);
	ADD_WORDS(&dump, PAIR(77, 24), 99, 0);
	ADD_WORDS(&dump, PAIR(0, 56 + 2 + 8), 100, 0, 0x1000, 0x1000, 8, 1);
	buffer_add(&dump, BYTES("f\0codecode"));
	ADD_WORDS(&dump, PAIR(1, 64), 200, 0, 0x2000, 0x1000, 0x2000, 8, 1);
	ADD_WORDS(&dump, PAIR(0, 56 + 2 + 4), 300, 0, 0x2000, 0x2000, 4, 2);
	buffer_add(&dump, BYTES("g\0code"));
	return dump;
}

TEST(a_jitdump_loads_and_moves_code_at_its_own_times_with_its_lines)
{
	AUTO_BUFFER struct buffer dump = sample_jitdump(0);
	for (size_t piece = 1; piece <= dump.count; piece += 7) {
		struct code_log log = parse(false, dump.items, dump.count, piece);
		assert_string_equal(name_at(&log, 0x1000, 99), "");
		assert_string_equal(name_at(&log, 0x1007, 199), "f");
		assert_string_equal(name_at(&log, 0x1000, 200), "");
		assert_string_equal(name_at(&log, 0x2000, 299), "f");
		assert_string_equal(name_at(&log, 0x2000, 300), "g");
		const struct code_entry *moved = code_index_at(&log.index, 0x2000, 200);
		assert_int_equal(code_log_line(&log, moved, 3)->line, 11);
		assert_int_equal(code_log_line(&log, moved, 4)->line, 12);
		assert_string_equal(code_log_text(&log, code_log_line(&log, moved, 4)->file),
				    "a.js");
		assert_null(code_log_line(&log, code_index_at(&log.index, 0x2000, 300), 0));
		assert_int_equal(log.damaged, 0);
		code_log_free(&log);
	}
}

TEST(a_jitdump_that_is_cut_off_keeps_its_whole_records)
{
	AUTO_BUFFER struct buffer dump = sample_jitdump(0);
	struct code_log log = parse(false, dump.items, dump.count - 1, 4096);
	assert_string_equal(name_at(&log, 0x2000, 300), "f");
	assert_null(log.failure);
	code_log_free(&log);
}

TEST(a_jitdump_with_cpu_counter_times_is_dated_by_its_arrival)
{
	AUTO_BUFFER struct buffer dump = sample_jitdump(1);
	struct code_log log = parse(false, dump.items, dump.count, 4096);
	assert_string_equal(name_at(&log, 0x2000, 7), "g");
	code_log_free(&log);
}

TEST(another_file_is_refused_as_a_jitdump)
{
	struct code_log log =
		parse(false, BYTES("10 10 this is a perf map of over 40 bytes\n"), 64);
	assert_non_null(log.failure);
	code_log_free(&log);
}

TEST(damage_anywhere_in_a_jitdump_leaves_a_consistent_log)
{
	uint64_t seed = 1;
	for (int round = 0; round < 3000; round++) {
		AUTO_BUFFER struct buffer dump = sample_jitdump(0);
		for (int i = 0; i < 3; i++)
			dump.items[random_below(&seed, dump.count)] =
				(char)random_below(&seed, 256);
		struct code_log log = parse(false, dump.items, dump.count, 64);
		vector_foreach (entry, &log.index.entries) {
			assert_true(entry->start < entry->end);
			assert_true(entry->name <= log.text.count);
			const struct code_line *line = code_log_line(&log, entry, 5);
			assert_true(!line || (line->offset <= 5 && line->file <= log.text.count));
		}
		code_log_free(&log);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_reads_the_same_however_it_is_spelled_or_flushed),
		cmocka_unit_test(a_broken_line_costs_that_line_only_and_is_counted),
		cmocka_unit_test(an_endless_line_is_dropped_as_it_arrives),
		cmocka_unit_test(a_jitdump_loads_and_moves_code_at_its_own_times_with_its_lines),
		cmocka_unit_test(a_jitdump_that_is_cut_off_keeps_its_whole_records),
		cmocka_unit_test(a_jitdump_with_cpu_counter_times_is_dated_by_its_arrival),
		cmocka_unit_test(another_file_is_refused_as_a_jitdump),
		cmocka_unit_test(damage_anywhere_in_a_jitdump_leaves_a_consistent_log),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
