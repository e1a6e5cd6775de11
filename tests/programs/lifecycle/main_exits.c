/* main_exits SECONDS: the main thread exits at once, and another works on in survive(). */
#include "work.h"

static double seconds;

WORK(survive)

static void *run(void *unused)
{
	survive(seconds);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	seconds = atof(argv[1]);
	start_thread(run);
	pthread_exit(NULL);
}
