/* For programs whose profile is known: WORK(name) defines a function that uses CPU time. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../program.h"

static inline double seconds_on(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define WORK(name)                                                                                 \
	NOINLINE static void name(double seconds)                                                  \
	{                                                                                          \
		const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;                  \
		while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)                                  \
			for (volatile int i = 0; i < 20000; i++)                                   \
				;                                                                  \
	}

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			perror(#condition);                                                        \
			_exit(2);                                                                  \
		}                                                                                  \
	} while (0)

static inline pthread_t start_thread(void *(*function)(void *))
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, NULL));
	return thread;
}
