#include "bridge.h"

#include <pthread.h>
#include <unistd.h>

void goLeaf(void);

static volatile long sink;

void c_leaf(void)
{
	for (int i = 0; i < 1000000; i++)
		sink += i;
}

__attribute__((noinline)) void c_middle(void)
{
	goLeaf();
	sink++;
}

static void *c_thread(void *argument)
{
	for (int i = 0; i < 500; i++)
		c_middle();
	return argument;
}

void c_start_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, c_thread, NULL);
	pthread_join(thread, NULL);
}

void c_sleep(void)
{
	usleep(10000);
	sink++;
}
