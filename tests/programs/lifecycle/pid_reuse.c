/* pid_reuse: a child named "first" works in first_life(). Once it is gone, one named "second" gets
 * the same pid and works as long in second_life(). Exits 77 if it may not choose a pid.
 *
 * Waiting for ids to wrap would take too long. So the first child takes an id that the kernel has
 * yet to reach, and the second gets it in the ordinary way. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "work.h"

WORK(first_life)
WORK(second_life)

static void *run_first(void *unused)
{
	first_life(0.4);
	return unused;
}

int main(void)
{
	const pid_t chosen = getpid() + 100;
	prctl(PR_SET_NAME, "first");
	struct clone_args arguments = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&chosen, .set_tid_size = 1};
	long child = syscall(SYS_clone3, &arguments, sizeof arguments);
	if (child == 0) {
		/* The thread's id is an ordinary one, which is how a profiler learns of it. */
		pthread_join(start_thread(run_first), NULL);
		_exit(0);
	}
	if (child < 0)
		return 77;
	prctl(PR_SET_NAME, "second");
	CHECK(wait(NULL) == chosen);
	do {
		child = fork();
		if (child == 0) {
			if (getpid() == chosen)
				second_life(0.4);
			_exit(0);
		}
		CHECK(wait(NULL) == child);
	} while (child < chosen);
	return child == chosen ? 0 : 77;
}
