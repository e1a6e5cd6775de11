/* split SECONDS [PERIOD_US]: spends 50%, 30% and 20% of its CPU time below half(), third()
 * and fifth(). The leaf, mix(), is always inlined into burn(). With PERIOD_US the cycle is
 * locked to the clock, so a sampler with the same fixed period sees one phase only.
 * Time without a core shifts the cycle, so that the shares also hold on a busy machine. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "program.h"
enum { LONGEST_TURN_NS = 150000 };
static volatile uint64_t sink;
static uint64_t last, away;

static uint64_t now_ns(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static inline __attribute__((always_inline)) uint64_t mix(uint64_t x)
{
	for (int i = 0; i < 1000; i++)
		x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9ull + 1;
	return x;
}

NOINLINE void burn(uint64_t until)
{
	for (uint64_t t; (t = now_ns()) < until + away || t - last > LONGEST_TURN_NS; last = t) {
		if (t - last > LONGEST_TURN_NS)
			away += t - last;
		sink = mix(sink);
	}
}

NOINLINE void half(uint64_t until)
{
	burn(until);
	sink++;
}
NOINLINE void third(uint64_t until)
{
	burn(until);
	sink++;
}
NOINLINE void fifth(uint64_t until)
{
	burn(until);
	sink++;
}

NOINLINE void work(double seconds, uint64_t period)
{
	uint64_t start = now_ns(), end = start + (uint64_t)(seconds * 1e9);
	last = start;
	for (uint64_t t = start; t + away < end; t += period) {
		half(t + period * 5 / 10);
		third(t + period * 8 / 10);
		fifth(t + period);
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? atof(argv[1]) : 2, (argc > 2 ? atoll(argv[2]) : 37313) * 1000);
	return sink == 42;
}
