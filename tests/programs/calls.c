/* calls ROUNDS: each round calls compute() (1 ms of CPU), nap() (2 ms asleep), allocate()
 * (10 mallocs of 4096 bytes) and recurse(4) (5 calls, 1 outermost). Rounds are 1 ms of
 * unrelated() apart. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "program.h"
static volatile uint64_t sink;
static void *volatile block;

static uint64_t cpu_ns(void)
{
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static inline __attribute__((always_inline)) void spin_1ms(void)
{
	for (uint64_t end = cpu_ns() + 1000000; cpu_ns() < end;)
		for (int i = 0; i < 5000; i++)
			sink += i;
}

NOINLINE void compute(void)
{
	spin_1ms();
}
NOINLINE void unrelated(void)
{
	spin_1ms();
}
NOINLINE void nap(void)
{
	usleep(2000);
	sink++;
}
NOINLINE void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	sink++;
}

NOINLINE void allocate(void)
{
	for (int i = 0; i < 10; i++) {
		block = malloc(4096);
		free(block);
	}
}

int main(int argc, char **argv)
{
	for (int i = argc > 1 ? atoi(argv[1]) : 200; i > 0; i--) {
		compute();
		nap();
		allocate();
		recurse(4);
		unrelated();
	}
	return 0;
}
