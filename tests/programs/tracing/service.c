/*
 * service [LIBRARY]: takes in_span() from publisher.c, in LIBRARY or in itself. Until it has used
 * half a second of CPU, one thread runs checkout() in span 11..., and another search(), nap() and
 * talk() in 22..., 33... and 44..., and invalid() in a record that is marked so. A third thread
 * runs housekeeping() and never touches the variable.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "../program.h"

typedef void span_function(uint8_t id, uint8_t valid, void (*work)(void));
__attribute__((weak)) span_function in_span;

static span_function *enter;
static int sockets[2];
static volatile long sink;

#define WORK(name)                                                                                 \
	static NOINLINE void name(void)                                                            \
	{                                                                                          \
		for (int i = 0; i < 1000000; i++)                                                  \
			sink = i;                                                                  \
	}
WORK(checkout)
WORK(search)
WORK(invalid)
WORK(housekeeping)

static NOINLINE void nap(void)
{
	sink = usleep(5000);
}

static NOINLINE void talk(void)
{
	char byte = 0;
	sink = send(sockets[0], &byte, 1, 0) + recv(sockets[1], &byte, 1, 0);
}

static int goes_on(void)
{
	return clock() < CLOCKS_PER_SEC / 2;
}

static void *serve(void *unused)
{
	do {
		for (int i = 0; i < 4; i++) {
			enter(0x22, 1, search);
			enter(0x55, 2, invalid);
		}
		enter(0x33, 1, nap);
		enter(0x44, 1, talk);
	} while (goes_on());
	return unused;
}

static void *keep_house(void *unused)
{
	while (goes_on())
		housekeeping();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t keeper, server;
	pthread_create(&keeper, NULL, keep_house, NULL);
	enter = argc > 1 ? (span_function *)dlsym(dlopen(argv[1], RTLD_NOW), "in_span") : in_span;
	if (!enter || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
		return 1;
	pthread_create(&server, NULL, serve, NULL);
	while (goes_on())
		enter(0x11, 1, checkout);
	return pthread_join(server, NULL) || pthread_join(keeper, NULL);
}
