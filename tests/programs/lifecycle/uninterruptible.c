/* uninterruptible ROUNDS SLEEP_MS: one thread works in carry_on() throughout. Another, in stuck(),
 * is again and again the parent of a vfork child that sleeps, and so cannot be stopped. */
#include <sched.h>
#include <signal.h>

#include "work.h"

WORK(carry_on)

static void *run(void *unused)
{
	carry_on(1000);
	return unused;
}

static int sleep_in_child(void *milliseconds)
{
	return usleep((useconds_t)atoi(milliseconds) * 1000);
}

NOINLINE static void stuck(char *milliseconds)
{
	static _Alignas(16) char stack[1 << 16];
	CHECK(clone(sleep_in_child, stack + sizeof stack, CLONE_VFORK | SIGCHLD, milliseconds) > 0);
	CHECK(wait(NULL) > 0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	start_thread(run);
	for (int i = atoi(argv[1]); i > 0; i--)
		stuck(argv[2]);
	return 0;
}
