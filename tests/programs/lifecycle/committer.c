/* committer SECONDS: works in transact() for that much CPU time, in steps of 0.3 ms, and after each
 * waits for the disk. Prints the percentage of its CPU time that was in transact(). */
#include <fcntl.h>

#include "work.h"

WORK(transact)

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	const int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
	CHECK(fd >= 0);
	double worked = 0;
	while (worked < atof(argv[1])) {
		const double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
		transact(0.0003);
		worked += seconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
		CHECK(pwrite(fd, &worked, sizeof worked, 0) > 0 && !fdatasync(fd));
	}
	printf("%.0f\n", 100 * worked / seconds_on(CLOCK_THREAD_CPUTIME_ID));
	return 0;
}
