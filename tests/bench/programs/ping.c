/* ping ROUNDS: sends a byte through a socket pair and reads it back. Prints the time of a call. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int ends[2];
	if (argc != 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return fputs("usage: ping ROUNDS\n", stderr), 2;
	struct timespec start, end;
	char byte = 0;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = atoi(argv[1]); i > 0; i--)
		if (write(ends[0], &byte, 1) != 1 || read(ends[1], &byte, 1) != 1)
			return 1;
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("call_us=%.2f\n",
	       ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) /
		       (2 * atoi(argv[1])));
	return 0;
}
