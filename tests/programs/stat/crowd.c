/* crowd THREADS CALLS [GO]: THREADS early threads, as many later ones and a child process call
 * step() CALLS times each. With GO it first creates `ready` and waits for that file. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../program.h"

static long calls;
static const char *go;
static _Thread_local volatile long steps;

NOINLINE void step(void)
{
	steps++;
}

static void await_go(void)
{
	while (go && access(go, F_OK))
		usleep(5000);
}

static void *run(void *unused)
{
	await_go();
	for (long i = 0; i < calls; i++)
		step();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[2048];
	const int count = atoi(argv[1]);
	calls = atol(argv[2]);
	go = argc > 3 ? argv[3] : NULL;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, NULL);
	if (go)
		fclose(fopen("ready", "w"));
	await_go();
	if (!fork()) {
		run(NULL);
		execlp("true", "true", NULL);
		_exit(1);
	}
	int status;
	wait(&status);
	for (int i = count; i < 2 * count; i++)
		if (pthread_create(&threads[i], NULL, run, NULL))
			return 1;
	for (int i = 0; i < 2 * count; i++)
		pthread_join(threads[i], NULL);
	puts("done");
	return status != 0;
}
