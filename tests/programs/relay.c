/* Two named threads that compute one after the other, for views by thread and by time. */
#include <pthread.h>
#include <time.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void compute(long milliseconds)
{
	struct timespec used = {0};
	while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds) {
		for (int i = 0; i < 1000000; i++)
			sink++;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static void *first_leg(void *argument)
{
	pthread_setname_np(pthread_self(), "starter");
	compute(300);
	return argument;
}

static void *second_leg(void *argument)
{
	pthread_setname_np(pthread_self(), "anchor");
	compute(500);
	return argument;
}

int main(void)
{
	pthread_t thread;
	return pthread_create(&thread, NULL, first_leg, NULL) || pthread_join(thread, NULL) ||
	       pthread_create(&thread, NULL, second_leg, NULL) || pthread_join(thread, NULL);
}
