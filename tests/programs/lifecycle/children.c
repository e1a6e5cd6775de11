/* children fork|vfork|daemon COUNT SECONDS: one child after another, each working for SECONDS: in
 * forked(); in execd() after vfork and exec; or in daemonized(), as a grandchild in a new session
 * whose parent has exited. Then the parent works as long in parent(). */
#include "work.h"

WORK(forked)
WORK(execd)
WORK(daemonized)
WORK(parent)

static void run_forked(double seconds)
{
	if (fork() == 0) {
		forked(seconds);
		_exit(0);
	}
}

static void run_execd(const char *program, const char *seconds)
{
	if (vfork() == 0) { /* NOLINT(*vfork*) */
		execl(program, program, "execd", "0", seconds, NULL);
		_exit(2);
	}
}

static void run_daemon(double seconds)
{
	int ends[2];
	CHECK(!pipe(ends));
	if (fork() == 0) {
		CHECK(setsid() > 0);
		if (fork() == 0)
			daemonized(seconds);
		_exit(0);
	}
	close(ends[1]);
	CHECK(read(ends[0], &(char){0}, 1) == 0);
	close(ends[0]);
}

int main(int argc, char **argv)
{
	CHECK(argc == 4);
	const double seconds = atof(argv[3]);
	if (!strcmp(argv[1], "execd")) {
		execd(seconds);
		return 0;
	}
	for (int i = atoi(argv[2]); i > 0; i--) {
		if (!strcmp(argv[1], "fork"))
			run_forked(seconds);
		else if (!strcmp(argv[1], "vfork"))
			run_execd(argv[0], argv[3]);
		else
			run_daemon(seconds);
		int status;
		CHECK(wait(&status) > 0 && status == 0);
	}
	parent(seconds);
	return 0;
}
