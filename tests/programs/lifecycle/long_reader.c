/* long_reader ROUNDS: in each, makes one large read of /dev/urandom, and then works in compute()
 * for as much CPU time as that took. */
#include <fcntl.h>

#include "work.h"

enum { SIZE = 32 << 20 };

WORK(compute)

int main(int argc, char **argv)
{
	static char bytes[SIZE];
	CHECK(argc == 2);
	const int fd = open("/dev/urandom", O_RDONLY);
	for (int round = atoi(argv[1]); round > 0; round--) {
		const double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
		CHECK(read(fd, bytes, SIZE) == SIZE);
		compute(seconds_on(CLOCK_THREAD_CPUTIME_ID) - began);
	}
	return 0;
}
