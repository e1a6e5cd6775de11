/* relieve COUNT MILLISECONDS: COUNT threads, each started by the one before, work in shift() for
 * that much CPU time and end. The main thread only sleeps. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "program.h"
static long shifts_left, shift_ns;

NOINLINE void shift(void)
{
	for (struct timespec used = {0}; used.tv_sec * 1000000000 + used.tv_nsec < shift_ns;) {
		for (volatile int i = 0; i < 100000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static void *work(void *unused)
{
	shift();
	pthread_t next;
	if (!--shifts_left || pthread_create(&next, NULL, work, NULL))
		exit(shifts_left != 0);
	pthread_detach(next);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	shifts_left = atol(argv[1]);
	shift_ns = atol(argv[2]) * 1000000;
	pthread_t first;
	pthread_create(&first, NULL, work, NULL);
	for (;;)
		nanosleep(&(struct timespec){.tv_sec = 60}, NULL);
}
