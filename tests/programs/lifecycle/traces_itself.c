/* Makes its parent its tracer, as a check for debuggers does, takes a signal and then works. */
#include <signal.h>
#include <sys/ptrace.h>

#include "work.h"

WORK(afterwards)

int main(void)
{
	/* It fails while a sample is being taken. */
	while (ptrace(PTRACE_TRACEME, 0, 0, 0))
		usleep(1000);
	raise(SIGWINCH);
	afterwards(0.3);
	return 7;
}
