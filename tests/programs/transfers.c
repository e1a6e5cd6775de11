/* transfers SECONDS [CASE]: large transfers of known bytes, and calls that are short or fail for
 * their own reasons. Prints for each case how many results an undisturbed run would not see, and
 * exits 1 if there are any. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <termios.h>

#include "lifecycle/work.h"

enum { SIZE = 1 << 20 };

static char pattern[SIZE], received[SIZE];
static int near_end, far_end, file;
static atomic_int handled;

static const struct iovec *pieces_of(char *bytes)
{
	static _Thread_local struct iovec pieces[4];
	pieces[0] = (struct iovec){bytes, 300001};
	pieces[1] = (struct iovec){NULL, 0};
	pieces[2] = (struct iovec){bytes + 300001, 7};
	pieces[3] = (struct iovec){bytes + 300008, SIZE - 300008};
	return pieces;
}

static void *receive_all(void *unused)
{
	ssize_t size = 1;
	for (size_t done = 0; done < SIZE && size > 0; done += (size_t)size)
		size = read(far_end, received + done, SIZE - done);
	return unused;
}

static void *send_all(void *unused)
{
	for (size_t done = 0; done < SIZE; done += 4096)
		CHECK(write(far_end, pattern + done, 4096) == 4096);
	return unused;
}

static void connect_ends(int type)
{
	int ends[2];
	CHECK(type ? !socketpair(AF_UNIX, type, 0, ends) : !pipe(ends));
	near_end = ends[1];
	far_end = ends[0];
}

static bool close_ends(bool result)
{
	close(near_end);
	close(far_end);
	return result;
}

static bool arrived(ssize_t result, pthread_t partner)
{
	CHECK(result == SIZE);
	pthread_join(partner, NULL);
	const bool intact = !memcmp(pattern, received, SIZE);
	memset(received, 0, SIZE);
	return close_ends(intact);
}

static bool pipe_writev(void)
{
	connect_ends(0);
	const pthread_t partner = start_thread(receive_all);
	return arrived(writev(near_end, pieces_of(pattern), 4), partner);
}

static bool socket_sendmsg(void)
{
	connect_ends(SOCK_STREAM);
	const pthread_t partner = start_thread(receive_all);
	const struct msghdr message = {.msg_iov = (struct iovec *)pieces_of(pattern),
				       .msg_iovlen = 4};
	return arrived(sendmsg(near_end, &message, 0), partner);
}

static bool socket_sendfile(void)
{
	connect_ends(SOCK_STREAM);
	const pthread_t partner = start_thread(receive_all);
	off_t offset = 0;
	/* It asks for more than the file has. */
	return arrived(sendfile(near_end, file, &offset, 2 * SIZE), partner) && offset == SIZE;
}

static bool recv_waitall(void)
{
	connect_ends(SOCK_STREAM);
	const pthread_t partner = start_thread(send_all);
	return arrived(recv(near_end, received, SIZE, MSG_WAITALL), partner);
}

static bool recvmsg_waitall(void)
{
	connect_ends(SOCK_STREAM);
	const pthread_t partner = start_thread(send_all);
	struct msghdr message = {.msg_iov = (struct iovec *)pieces_of(received), .msg_iovlen = 4};
	return arrived(recvmsg(near_end, &message, MSG_WAITALL), partner);
}

static bool many_datagrams(void)
{
	enum { COUNT = SIZE / 4096 };
	struct iovec pieces[COUNT];
	struct mmsghdr messages[COUNT];
	for (int i = 0; i < COUNT; i++) {
		pieces[i] = (struct iovec){received + i * 4096, 4096};
		messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1}};
	}
	connect_ends(SOCK_DGRAM);
	const pthread_t partner = start_thread(send_all);
	return arrived(4096L * recvmmsg(near_end, messages, COUNT, 0, NULL), partner);
}

static bool terminal_write(void)
{
	struct termios raw;
	far_end = posix_openpt(O_RDWR | O_NOCTTY);
	CHECK(far_end >= 0 && !unlockpt(far_end));
	near_end = open(ptsname(far_end), O_RDWR | O_NOCTTY);
	CHECK(near_end >= 0 && !tcgetattr(near_end, &raw));
	cfmakeraw(&raw);
	CHECK(!tcsetattr(near_end, TCSANOW, &raw));
	const pthread_t partner = start_thread(receive_all);
	return arrived(write(near_end, pattern, SIZE), partner);
}

static bool short_datagram(void)
{
	connect_ends(SOCK_DGRAM);
	CHECK(write(far_end, pattern, 100) == 100 && write(far_end, pattern, 100) == 100);
	return close_ends(recv(near_end, received, SIZE, MSG_WAITALL) == 100);
}

static bool short_nonblocking(void)
{
	connect_ends(0);
	fcntl(near_end, F_SETFL, O_NONBLOCK);
	return close_ends(write(near_end, pattern, SIZE) == fcntl(near_end, F_GETPIPE_SZ));
}

static void count_signal(int number)
{
	(void)number;
	handled++;
}

static void set_alarm(void (*handler)(int), long interval_us)
{
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_us}, {0, interval_us}}, NULL);
}

/* Nobody reads, so only the handler can end the write. */
static bool short_by_handler(void)
{
	connect_ends(0);
	set_alarm(count_signal, 500);
	const ssize_t size = write(near_end, pattern, SIZE);
	set_alarm(count_signal, 0);
	return close_ends(size == fcntl(near_end, F_GETPIPE_SZ));
}

static bool eintr_by_handler(void)
{
	const int poller = epoll_create1(0);
	set_alarm(count_signal, 500);
	const bool interrupted =
		epoll_wait(poller, &(struct epoll_event){0}, 1, 10000) < 0 && errno == EINTR;
	set_alarm(count_signal, 0);
	close(poller);
	return interrupted;
}

static bool ignored_signals(void)
{
	const int poller = epoll_create1(0);
	pid_t child = fork();
	while (child == 0 && !kill(getppid(), SIGWINCH))
		usleep(1000);
	const bool unchanged = epoll_wait(poller, &(struct epoll_event){0}, 1, 10) == 0;
	CHECK(child > 0 && !kill(child, SIGKILL) && wait(NULL) == child);
	close(poller);
	return unchanged;
}

static bool queued_signals(void)
{
	const int before = handled;
	signal(SIGRTMIN, count_signal);
	for (int i = 0; i < 20; i++)
		pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0});
	return handled == before + 20;
}

/* The listener's queue is full, so the connect lasts until its timeout. */
static bool connect_timeout(void)
{
	static struct sockaddr_in address = {.sin_family = AF_INET};
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof address;
	if (!address.sin_port) {
		const int listener = socket(AF_INET, SOCK_STREAM, 0);
		const int queued = socket(AF_INET, SOCK_STREAM, 0);
		address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		CHECK(listener >= 0 && queued >= 0 && !bind(listener, any, size) &&
		      !listen(listener, 0) && !getsockname(listener, any, &size) &&
		      !connect(queued, any, size));
	}
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(fd >= 0);
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
	const bool timed_out = connect(fd, any, size) < 0 && errno == EINPROGRESS;
	close(fd);
	return timed_out;
}

#define CASE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}
static const struct {
	const char *name;
	bool (*run)(void);
} cases[] = {
	CASE(pipe_writev),	CASE(socket_sendmsg),	CASE(socket_sendfile),
	CASE(recv_waitall),	CASE(recvmsg_waitall),	CASE(terminal_write),
	CASE(many_datagrams),	CASE(short_datagram),	CASE(short_nonblocking),
	CASE(short_by_handler), CASE(eintr_by_handler), CASE(queued_signals),
	CASE(connect_timeout),	CASE(ignored_signals),
};

int main(int argc, char **argv)
{
	const int count = sizeof cases / sizeof *cases;
	CHECK(argc > 1);
	for (int i = 0; i < SIZE; i++)
		pattern[i] = (char)(i % 251 + i / 4096);
	file = memfd_create("pattern", 0);
	CHECK(write(file, pattern, SIZE) == SIZE);
	long total = 0;
	for (int i = 0; i < count; i++) {
		if (argc > 2 && strcmp(argv[2], cases[i].name))
			continue;
		long calls = 0, changed = 0;
		const double end =
			seconds_on(CLOCK_MONOTONIC) + atof(argv[1]) / (argc > 2 ? 1 : count);
		for (; seconds_on(CLOCK_MONOTONIC) < end; calls++)
			changed += !cases[i].run();
		printf("%s calls=%ld changed=%ld\n", cases[i].name, calls, changed);
		fflush(stdout);
		total += changed;
	}
	return total > 0;
}
