/* bystander SECONDS [CASE]: makes calls whose results a ptrace stop can change, each after a
 * little work, and counts every result that an undisturbed run would not see. Prints a line
 * per case and exits 1 if any count is above zero. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static char buffer[1 << 20];
static int poller, zero, quiet[2], drained[2];
static volatile sig_atomic_t delivered;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static void on_signal(int number)
{
	(void)number;
	delivered++;
}

static void *drain(void *unused)
{
	static char sink[1 << 16];
	while (read(drained[0], sink, sizeof sink) > 0)
		;
	return unused;
}

/* Each case returns 1 when the call behaved as it does undisturbed. */
static int epoll_short(void)
{
	return epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0;
}
static int recv_timeout(void)
{
	return recv(quiet[0], buffer, 1, 0) < 0 && errno == EAGAIN;
}
static int pipe_write(void)
{
	return write(drained[1], buffer, 256 << 10) == 256 << 10;
}
static int read_zero(void)
{
	return read(zero, buffer, sizeof buffer) == sizeof buffer;
}
static int random_bytes(void)
{
	return getrandom(buffer, 64 << 10, 0) == 64 << 10;
}

static int epoll_deadline(void)
{
	double start = now();
	return epoll_wait(poller, &(struct epoll_event){0}, 1, 200) == 0 && now() - start < 0.28;
}

static int signal_wait(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	return sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = 100000}) < 0 &&
	       errno == EAGAIN;
}

static int signal_delivery(void)
{
	int before = delivered;
	raise(SIGUSR1);
	return delivered == before + 1;
}

static const struct {
	const char *name;
	int (*run)(void);
} cases[] = {
	{"epoll_short", epoll_short},
	{"epoll_deadline", epoll_deadline},
	{"recv_timeout", recv_timeout},
	{"signal_wait", signal_wait},
	{"signal_delivery", signal_delivery},
	{"pipe_write", pipe_write},
	{"read_zero", read_zero},
	{"random_bytes", random_bytes},
};

int main(int argc, char **argv)
{
	const int count = sizeof cases / sizeof *cases;
	double each = (argc > 1 ? atof(argv[1]) : 4) / (argc > 2 ? 1 : count);
	pthread_t drainer;
	poller = epoll_create1(0);
	zero = open("/dev/zero", O_RDONLY);
	signal(SIGUSR1, on_signal);
	if (pipe(drained) || socketpair(AF_UNIX, SOCK_STREAM, 0, quiet) ||
	    pthread_create(&drainer, NULL, drain, NULL))
		return 2;
	setsockopt(quiet[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 1000},
		   sizeof(struct timeval));

	long total = 0;
	for (int i = 0; i < count; i++) {
		if (argc > 2 && strcmp(argv[2], cases[i].name))
			continue;
		long calls = 0, changed = 0;
		for (double end = now() + each; now() < end; calls++) {
			for (double busy = now() + 20e-6; now() < busy;)
				;
			changed += !cases[i].run();
		}
		printf("%s calls=%ld changed=%ld\n", cases[i].name, calls, changed);
		total += changed;
	}
	return total > 0;
}
