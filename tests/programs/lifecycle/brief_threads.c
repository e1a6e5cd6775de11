/* brief_threads [COUNT SECONDS]...: one thread after another, each of which works in brief(). */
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
	CHECK(argc % 2);
	for (int pair = 1; pair < argc; pair += 2) {
		seconds = atof(argv[pair + 1]);
		for (int i = atoi(argv[pair]); i > 0; i--)
			pthread_join(start_thread(run), NULL);
	}
	return 0;
}
