/* signal_count: writes its pid to the file "ready", and works until the file "finish" exists. It
 * prints a line for each SIGINT, SIGTERM or SIGHUP that it gets. */
#include <signal.h>

#include "lifecycle/work.h"

WORK(await_signals)

static void report(int number)
{
	const char *line = number == SIGINT ? "INT\n" : number == SIGTERM ? "TERM\n" : "HUP\n";
	if (write(STDOUT_FILENO, line, strlen(line)) < 0)
		_exit(2);
}

int main(void)
{
	signal(SIGINT, report);
	signal(SIGTERM, report);
	signal(SIGHUP, report);
	FILE *ready = fopen("ready", "w");
	CHECK(ready && fprintf(ready, "%d\n", getpid()) > 0 && !fclose(ready));
	while (access("finish", F_OK))
		await_signals(0.005);
	return 0;
}
