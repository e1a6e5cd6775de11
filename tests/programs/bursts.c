/* bursts SECONDS: steady() always runs; polite() always wants to, at nice 19, on the same core;
 * burst() runs for 200 us, then sleeps for 800. Prints each one's true share of the CPU time.
 * A sampler that counts runnable threads, or charges a burst to the sleep after it, disagrees. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "program.h"
static double end;

static double seconds(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin_200us(void)
{
	for (double until = seconds(CLOCK_MONOTONIC) + 200e-6; seconds(CLOCK_MONOTONIC) < until;)
		for (volatile int i = 0; i < 1000; i++)
			;
}

NOINLINE void steady(void)
{
	spin_200us();
}
NOINLINE void polite(void)
{
	spin_200us();
}
NOINLINE void burst(void)
{
	spin_200us();
}

static struct worker {
	const char *name;
	void (*work)(void);
	int nice, sleep_us;
	double cpu;
	pthread_t thread;
} workers[] = {{.name = "steady", .work = steady},
	       {.name = "polite", .work = polite, .nice = 19},
	       {.name = "burst", .work = burst, .sleep_us = 800}};

static void *run(void *argument)
{
	struct worker *worker = argument;
	setpriority(PRIO_PROCESS, gettid(), worker->nice);
	while (seconds(CLOCK_MONOTONIC) < end) {
		worker->work();
		if (worker->sleep_us)
			usleep(worker->sleep_us);
	}
	worker->cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

int main(int argc, char **argv)
{
	cpu_set_t one_core;
	CPU_ZERO(&one_core);
	CPU_SET(sched_getcpu(), &one_core);
	sched_setaffinity(0, sizeof one_core, &one_core);
	end = seconds(CLOCK_MONOTONIC) + (argc > 1 ? atof(argv[1]) : 3);

	double total = 0;
	for (int i = 0; i < 3; i++)
		if (pthread_create(&workers[i].thread, NULL, run, &workers[i]))
			return 2;
	for (int i = 0; i < 3; i++) {
		pthread_join(workers[i].thread, NULL);
		total += workers[i].cpu;
	}
	for (int i = 0; i < 3; i++)
		printf("%s=%.1f ", workers[i].name, 100 * workers[i].cpu / total);
	printf("cpu_seconds=%.2f\n", total);
	return 0;
}
