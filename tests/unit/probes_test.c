/* Real breakpoints on this process. Software counters stand in for the hardware's. */
#include "tests/unit/unit.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/probes/tally.h"

enum { PAGE_BYTES = 4096, PAGES = 64, ROUNDS = 5, THREADS = 3 };

static const struct counter_kind stand_ins[HARDWARE_COUNTERS] = {
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
	{PERF_TYPE_SOFTWARE, UINT32_MAX},
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
	{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
};

/* Writes to `count` pages. */
void touch(char *pages, long count);
extern const char touch_exit[];
__asm__(".text\ntouch: nop\n1: movb $1, (%rdi); add $4096, %rdi; dec %rsi; jnz 1b\ntouch_exit: ret");

static void *touch_some(void *unused)
{
	const size_t size = (size_t)2 * PAGES * PAGE_BYTES;
	for (int i = 0; i < ROUNDS; i++) {
		char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		touch(pages, PAGES);
		memset(pages, 1, size);
		munmap(pages, size);
	}
	return unused;
}

static void add_to_tally(void *tally, const struct probe_event *event)
{
	tally_add(tally, event);
}

static void measure(struct probes *probes, struct function_figures *figures)
{
	struct role roles[] = {{(uintptr_t)touch, ROLE_ENTRY}, {(uintptr_t)touch_exit, ROLE_EXIT}};
	uint64_t addresses[] = {roles[0].address, roles[1].address};
	struct tally *tally = tally_new(1);
	tally_set_roles(tally, &(struct roles){roles, 2}, &(struct function_traits){0});
	assert_ok(probes_watch(probes, getpid()));
	assert_ok(probes_place(probes, &(struct address_list){addresses, 2}, PROBE_BY_BREAKPOINTS));
	pthread_t threads[THREADS];
	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, touch_some, NULL), 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	tally_read(tally, 0, probes_read(probes, add_to_tally, tally), figures);
	tally_free(tally);
}

/* The threads stay on one core, where the counts are exact. */
static void stay_on_this_core(void)
{
	cpu_set_t cores;
	CPU_ZERO(&cores);
	CPU_SET((size_t)sched_getcpu(), &cores);
	assert_int_equal(sched_setaffinity(0, sizeof cores, &cores), 0);
}

TEST(counters_cover_the_calls_alone_in_each_new_thread)
{
	static struct function_figures figures;
	struct probes *probes = NULL;
	error_free(probes_new(stand_ins, &probes));
	if (!probes || !probes_have_counter(probes, 0)) {
		probes_free(probes);
		print_message("needs perf events and Linux 6.12\n");
		skip();
	}
	stay_on_this_core();
	measure(probes, &figures);
	assert_false(probes_have_counter(probes, 1));
	assert_false(probes_may_have_lost(probes));
	probes_free(probes);
	const uint64_t *counts = figures.total.values + QUANTITY_FIRST_HARDWARE;
	assert_int_equal(figures.calls, THREADS * ROUNDS);
	assert_int_equal(figures.total.values[QUANTITY_PAGE_FAULTS], THREADS * ROUNDS * PAGES);
	assert_true(counts[0] > 0);
	assert_int_equal(counts[2], THREADS * ROUNDS * PAGES);
	assert_int_equal(counts[3], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_cover_the_calls_alone_in_each_new_thread),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
