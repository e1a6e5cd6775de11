/* socket_kinds: one of each kind of socket call, with a size of its own, on the Unix socket
 * "server.sock" and over UDP on 127.0.0.1. Prints the UDP port. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "lifecycle/work.h"

static char bytes[100];

static void ignore(int number)
{
	(void)number;
}

NOINLINE static void interrupted_read(int fd)
{
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
	CHECK(read(fd, bytes, 1) < 0 && errno == EINTR);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

NOINLINE static void use_stream(void)
{
	struct sockaddr_un address = {AF_UNIX, "server.sock"};
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0),
		  client = socket(AF_UNIX, SOCK_STREAM, 0);
	CHECK(listener >= 0 && client >= 0 && !bind(listener, (void *)&address, sizeof address) &&
	      !listen(listener, 1) && !connect(client, (void *)&address, sizeof address));
	const int server = accept4(listener, NULL, NULL, 0), file = memfd_create("file", 0);
	struct iovec pieces[] = {{bytes, 5}, {bytes, 6}};
	struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 1};
	CHECK(server >= 0 && writev(client, pieces, 2) == 11 && readv(server, pieces, 2) == 11);
	CHECK(sendmsg(client, &message, 0) == 5 && recvmsg(server, &message, 0) == 5);
	CHECK(!ftruncate(file, 13) && sendfile(client, file, NULL, 13) == 13 &&
	      read(server, bytes, 100) == 13);
	CHECK(recv(server, bytes, 1, MSG_DONTWAIT) < 0);
	interrupted_read(server);
	/* The same number, now for a file. */
	CHECK(dup2(file, client) == client && write(client, bytes, 99) == 99);
}

NOINLINE static void use_datagrams(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof address;
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);
	CHECK(fd >= 0 && !bind(fd, (void *)&address, size) &&
	      !getsockname(fd, (void *)&address, &size));
	CHECK(sendto(fd, bytes, 17, 0, (void *)&address, size) == 17 &&
	      recvfrom(fd, bytes, 100, 0, (void *)&address, &size) == 17);
	struct iovec piece = {bytes, 19};
	const struct msghdr message = {
		.msg_name = &address, .msg_namelen = size, .msg_iov = &piece, .msg_iovlen = 1};
	struct mmsghdr messages[] = {{.msg_hdr = message}, {.msg_hdr = message}};
	CHECK(sendmmsg(fd, messages, 2, 0) == 2 && recvmmsg(fd, messages, 2, 0, NULL) == 2);
	printf("%d\n", ntohs(address.sin_port));
}

NOINLINE static void wait_for_events(void)
{
	const int poller = epoll_create1(0);
	struct epoll_event event;
	CHECK(!epoll_wait(poller, &event, 1, 0) && !epoll_pwait(poller, &event, 1, 600, NULL));
}

int main(void)
{
	use_stream();
	use_datagrams();
	wait_for_events();
	return 0;
}
