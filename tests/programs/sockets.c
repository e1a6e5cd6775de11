/* sockets ROUNDS: over TCP on 127.0.0.1, send_request() sends 100 bytes and read_reply()
 * waits about 2 ms for 1000 bytes, ROUNDS times. A second thread, serve(), answers.
 * log_to_file() writes to /dev/null each round: that is not socket I/O. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "program.h"
static int listener;

static void expect(int ok)
{
	if (!ok)
		exit(1);
}

NOINLINE void *serve(void *unused)
{
	char buffer[1000] = {0};
	int peer = accept(listener, NULL, NULL);
	while (read(peer, buffer, 100) == 100) {
		usleep(2000);
		expect(write(peer, buffer, 1000) == 1000);
	}
	return unused;
}

NOINLINE void send_request(int fd)
{
	static char b[100];
	expect(send(fd, b, 100, 0) == 100);
}
NOINLINE void read_reply(int fd)
{
	static char b[1000];
	expect(read(fd, b, 1000) == 1000);
}
NOINLINE void log_to_file(int fd)
{
	expect(write(fd, "done\n", 5) == 5);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t length = sizeof address;
	listener = socket(AF_INET, SOCK_STREAM, 0);
	expect(!bind(listener, (void *)&address, length) && !listen(listener, 1) &&
	       !getsockname(listener, (void *)&address, &length));
	pthread_t server;
	expect(!pthread_create(&server, NULL, serve, NULL));

	int fd = socket(AF_INET, SOCK_STREAM, 0), log = open("/dev/null", O_WRONLY);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	expect(!connect(fd, (void *)&address, length));
	for (int i = argc > 1 ? atoi(argv[1]) : 200; i > 0; i--) {
		send_request(fd);
		read_reply(fd);
		log_to_file(log);
	}
	close(fd);
	return pthread_join(server, NULL);
}
