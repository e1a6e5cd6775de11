/* late_riser: among 50 threads that sleep throughout, one sleeps in first_sleep(), works in risen()
 * and sleeps in second_sleep(), each for 0.5 s. */
#include "work.h"

WORK(risen)

NOINLINE static void first_sleep(void)
{
	CHECK(!usleep(500000));
}

NOINLINE static void second_sleep(void)
{
	CHECK(!usleep(500000));
}

static void *sleep_throughout(void *unused)
{
	pause();
	return unused;
}

static void *rise(void *unused)
{
	first_sleep();
	risen(0.5);
	second_sleep();
	return unused;
}

int main(void)
{
	for (int i = 0; i < 50; i++)
		start_thread(sleep_throughout);
	return pthread_join(start_thread(rise), NULL);
}
