/* sleepers SECONDS COUNT: one busy thread, and COUNT threads that sleep throughout in
 * epoll_wait below idle_worker() and wait_for_work(). Prints how often the sleepers ran while
 * busy() did (0 when nothing disturbs them) and how many saw EINTR. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "program.h"
static int poller;
static atomic_long interrupted;
static volatile uint64_t sink;

struct sleeper {
	pthread_t thread;
	atomic_int tid;
};

static long times_scheduled(const struct sleeper *sleepers, int count)
{
	long total = 0;
	for (int i = 0; i < count; i++) {
		char path[64];
		long times;
		snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", sleepers[i].tid);
		FILE *file = fopen(path, "r");
		if (!file || fscanf(file, "%*s %*s %ld", &times) != 1)
			exit(2);
		fclose(file);
		total += times;
	}
	return total;
}

NOINLINE void wait_for_work(void)
{
	struct epoll_event event;
	while (epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR)
		interrupted++;
}

NOINLINE void *idle_worker(void *sleeper)
{
	((struct sleeper *)sleeper)->tid = gettid();
	wait_for_work();
	sink++;
	return NULL;
}

NOINLINE void busy(double seconds)
{
	struct timespec start, t;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do {
		for (int i = 0; i < 20000; i++)
			sink += i;
		clock_gettime(CLOCK_MONOTONIC, &t);
	} while (t.tv_sec - start.tv_sec + (t.tv_nsec - start.tv_nsec) / 1e9 < seconds);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return fputs("usage: sleepers SECONDS COUNT\n", stderr), 2;
	int count = atoi(argv[2]), done = eventfd(0, 0);
	poller = epoll_create1(0);
	epoll_ctl(poller, EPOLL_CTL_ADD, done, &(struct epoll_event){.events = EPOLLIN});

	struct sleeper *sleepers = calloc(count, sizeof *sleepers);
	pthread_attr_t attr;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 128 << 10);
	for (int i = 0; i < count; i++)
		if (pthread_create(&sleepers[i].thread, &attr, idle_worker, &sleepers[i]))
			return fputs("sleepers: cannot start a thread\n", stderr), 2;
	for (int i = 0; i < count; i++)
		while (!sleepers[i].tid)
			usleep(1000);
	usleep(50000); /* the last of them falls asleep */
	long before = times_scheduled(sleepers, count);
	busy(atof(argv[1]));
	long wakeups = times_scheduled(sleepers, count) - before;
	eventfd_write(done, 1);
	for (int i = 0; i < count; i++)
		pthread_join(sleepers[i].thread, NULL);
	printf("wakeups=%ld eintr=%ld\n", wakeups, interrupted);
	return 0;
}
