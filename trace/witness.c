#include "trace/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/launch.h"

static _Noreturn void answer_questions(int fd)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* The name is one that `pkill prof` does not match, which would pass for the group. */
	launch_become_helper("signal-witness", &fd, 1);
	launch_silence(STDERR_FILENO);
	for (int number; read(fd, &number, sizeof number) == sizeof number;) {
		sigset_t asked;
		sigemptyset(&asked);
		sigaddset(&asked, number);
		const bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
		send(fd, &seen, sizeof seen, MSG_NOSIGNAL);
	}
	_exit(0);
}

struct witness witness_start(void)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return (struct witness){0};
	AUTO_CLOSE const int child_end = ends[1];
	const pid_t pid = fork();
	if (pid > 0)
		return (struct witness){.pid = pid, .fd = ends[0]};
	close(ends[0]);
	if (pid == 0)
		answer_questions(child_end);
	return (struct witness){0};
}

bool witness_saw(const struct witness *witness, int signal_number)
{
	enum { PATIENCE_MS = 500 };
	if (!witness->pid ||
	    send(witness->fd, &signal_number, sizeof signal_number, MSG_NOSIGNAL) < 0)
		return false;
	/* SIGSTOP may have gone to the group, and SIGCONT to its parent alone. */
	struct pollfd answer = {.fd = witness->fd, .events = POLLIN};
	while (!TEMP_FAILURE_RETRY(poll(&answer, 1, PATIENCE_MS)))
		kill(witness->pid, SIGCONT);
	bool seen;
	return read(witness->fd, &seen, sizeof seen) == sizeof seen && seen;
}

void witness_end(struct witness *witness)
{
	if (!witness->pid)
		return;
	kill(witness->pid, SIGKILL);
	close(witness->fd);
	TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
	*witness = (struct witness){0};
}
