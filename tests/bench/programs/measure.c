/* measure FILE COMMAND...: runs COMMAND, and writes to FILE its elapsed time, and the CPU time and
 * largest peak memory of it and all that it started, orphans included. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return fputs("usage: measure FILE COMMAND...\n", stderr), 2;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	const double start = now_ms();
	const pid_t pid = fork();
	if (!pid) {
		execvp(argv[2], argv + 2);
		_exit(127);
	}
	int status;
	waitpid(pid, &status, 0);
	const double wall = now_ms() - start;
	while (wait(NULL) > 0)
		;
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	FILE *out = fopen(argv[1], "w");
	fprintf(out, "wall_ms=%.2f cpu_ms=%.2f peak_mb=%.1f\n", wall,
		(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
			(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3,
		usage.ru_maxrss / 1024.0);
	return fclose(out) || status;
}
