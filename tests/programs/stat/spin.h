/* Burns a known amount of this thread's CPU time. */
#pragma once

#include <stdint.h>
#include <time.h>

static volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000ull + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void spin_us(uint64_t duration_us)
{
	for (uint64_t end = cpu_us() + duration_us; cpu_us() < end;)
		for (int i = 0; i < 5000; i++)
			sink += i;
}
