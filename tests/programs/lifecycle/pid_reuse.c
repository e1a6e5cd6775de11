/* pid_reuse: a child named "first" works in first_life(). As soon as it is gone, one named "second"
 * gets the same pid and works as long in second_life(). Exits 77 if it may not choose a pid. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "work.h"

WORK(first_life)
WORK(second_life)

int main(void)
{
	prctl(PR_SET_NAME, "first");
	pid_t pid = fork();
	if (pid == 0) {
		first_life(0.4);
		return 0;
	}
	prctl(PR_SET_NAME, "second");
	CHECK(wait(NULL) == pid);
	struct clone_args same_pid = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
	const long again = syscall(SYS_clone3, &same_pid, sizeof same_pid);
	if (again == 0) {
		second_life(0.4);
		return 0;
	}
	return again == pid && wait(NULL) == pid ? 0 : 77;
}
