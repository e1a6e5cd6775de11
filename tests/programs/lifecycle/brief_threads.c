/* brief_threads COUNT SECONDS: one thread after another, each of which works in brief(). */
#include "work.h"

static double seconds;

WORK(brief)

static void *run(void *unused)
{
	brief(seconds);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	seconds = atof(argv[2]);
	for (int i = atoi(argv[1]); i > 0; i--)
		pthread_join(start_thread(run), NULL);
	return 0;
}
