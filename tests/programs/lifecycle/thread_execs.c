/* thread_execs TIMES SECONDS: while three other threads are busy, one works in before_exec() for
 * SECONDS and then execs this program again. After TIMES of that, after_exec() works for 0.3 s. */
#include "work.h"

static char **arguments;

WORK(before_exec)
WORK(after_exec)
WORK(bystand)

static void *stay_busy(void *unused)
{
	bystand(1000);
	return unused;
}

static void *exec_again(void *unused)
{
	char times[16];
	snprintf(times, sizeof times, "%d", atoi(arguments[1]) - 1);
	before_exec(atof(arguments[2]));
	CHECK(!execl(arguments[0], arguments[0], times, arguments[2], NULL));
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	arguments = argv;
	if (atoi(argv[1]) > 0) {
		start_thread(stay_busy);
		start_thread(stay_busy);
		start_thread(exec_again);
		stay_busy(NULL);
	}
	after_exec(0.3);
	return 7;
}
