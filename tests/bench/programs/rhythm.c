/* rhythm SECONDS GAP_US: computes for about GAP_US in between(), makes a cheap system call in
 * call_kernel(), and repeats. Prints the mean time of a turn. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../../programs/program.h"

static volatile unsigned long sink;

static double now_us(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

NOINLINE void between(long steps)
{
	unsigned long x = sink;
	while (steps--)
		x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9 + 1;
	sink = x;
}

NOINLINE void call_kernel(void)
{
	sink += syscall(SYS_getppid);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return fputs("usage: rhythm SECONDS GAP_US\n", stderr), 2;
	double start = now_us();
	between(1000000);
	const long steps = atof(argv[2]) * 1000000 / (now_us() - start);
	long turns = 0;
	for (start = now_us(); now_us() - start < atof(argv[1]) * 1e6; turns += 100) {
		for (int i = 0; i < 100; i++) {
			between(steps);
			call_kernel();
		}
	}
	printf("turn_us=%.3f\n", (now_us() - start) / turns);
	return 0;
}
