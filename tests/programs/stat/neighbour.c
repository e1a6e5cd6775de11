/* neighbour LIBRARY: one thread computes while the other loads LIBRARY, and then waits. Fails if
 * that wait, its first system call since, is interrupted. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>

#include "../lifecycle/work.h"

static atomic_bool is_computing, is_loaded;

static void *compute_and_wait(void *unused)
{
	const int epoll = epoll_create1(0);
	is_computing = true;
	while (!is_loaded)
		continue;
	CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, 20) == 0);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	const pthread_t thread = start_thread(compute_and_wait);
	while (!is_computing)
		continue;
	CHECK(dlopen(argv[1], RTLD_NOW));
	is_loaded = true;
	return pthread_join(thread, NULL);
}
