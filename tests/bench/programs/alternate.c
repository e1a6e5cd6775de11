/* alternate SOCKET PAIRS PID: the throughput that a sampler costs a redis-server which is under
 * `redis-benchmark -t incr`. A machine's speed drifts by more than that from one run to the next,
 * so this stops and continues the sampler PID every 100 ms, and compares neighbouring windows. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static int server;
static pid_t sampler;

static double now_s(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Is 0 if the sampler was stopped while it held the server. */
static double count_requests(void)
{
	char reply[64] = {0};
	dprintf(server, "INCR counter:__rand_int__\r\n");
	const int answered = poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, 50);
	if (!answered)
		kill(sampler, SIGCONT);
	return read(server, reply, sizeof reply - 1) > 1 && answered ? atof(reply + 1) : 0;
}

static double rate_after(int signal_number)
{
	kill(sampler, signal_number);
	usleep(15000); /* for the sampler to catch up */
	const double first = count_requests(), began_s = now_s();
	usleep(85000);
	const double last = count_requests();
	return first && last ? (last - first) / (now_s() - began_s) : 0;
}

static int ascending(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	static double losses[10000];
	if (argc != 4 || atoi(argv[2]) < 1 || atoi(argv[2]) > 10000)
		return fputs("usage: alternate SOCKET PAIRS PID\n", stderr), 2;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	strncpy(address.sun_path, argv[1], sizeof address.sun_path - 1);
	server = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(server, (struct sockaddr *)&address, sizeof address))
		return perror(argv[1]), 1;
	sampler = atoi(argv[3]);
	int count = 0;
	for (int i = atoi(argv[2]); i > 0; i--) {
		const double alone = rate_after(SIGSTOP), sampled = rate_after(SIGCONT);
		if (alone && sampled)
			losses[count++] = 100 * (1 - sampled / alone);
	}
	qsort(losses, count, sizeof *losses, ascending);
	printf("lost_percent=%.2f\n", losses[count / 2]);
	return 0;
}
