/* pauses SECONDS DEPTH HZ: measures from the inside how long a sampler holds it.
 * It reads the clock in a loop DEPTH frames down and keeps every gap. Given SECONDS*HZ
 * samples, those are the longest gaps, so the one at half that rank is the median pause.
 * The host's own interrupts leave gaps too: run it once alone to see the lowest it can report. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "program.h"
enum { MAX_GAPS = 1 << 20, SHORTEST_GAP_NS = 3000 };
static uint64_t gaps[MAX_GAPS];
static int gap_count;

static uint64_t now_ns(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

NOINLINE void watch(double seconds)
{
	uint64_t last = now_ns(), end = last + (uint64_t)(seconds * 1e9);
	while (last < end) {
		for (volatile int i = 0; i < 300; i++)
			; /* keeps most samples out of the vdso */
		uint64_t t = now_ns();
		if (t - last > SHORTEST_GAP_NS && gap_count < MAX_GAPS)
			gaps[gap_count++] = t - last;
		last = t;
	}
}

NOINLINE int descend(int depth, double seconds)
{
	volatile char locals[96];
	locals[0] = (char)depth;
	if (depth > 1)
		descend(depth - 1, seconds);
	else
		watch(seconds);
	return locals[0];
}

static int longest_first(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
	return (x < y) - (x > y);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return fputs("usage: pauses SECONDS DEPTH HZ\n", stderr), 2;
	double seconds = atof(argv[1]), lost = 0;
	descend(atoi(argv[2]), seconds);
	qsort(gaps, gap_count, sizeof *gaps, longest_first);
	for (int i = 0; i < gap_count; i++)
		lost += gaps[i];
	int rank = (int)(seconds * atoi(argv[3]) / 2);
	printf("median_pause_us=%.1f lost_percent=%.2f\n", rank < gap_count ? gaps[rank] / 1e3 : 0,
	       lost / seconds / 1e7);
	return 0;
}
