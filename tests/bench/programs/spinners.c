/* spinners SECONDS COUNT: COUNT threads compute for that long. Prints the turns that they made. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_barrier_t ready;
static atomic_long turns;
static double end;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static void *spin(void *unused)
{
	long mine = 0;
	for (pthread_barrier_wait(&ready); now() < end; mine++)
		for (volatile int i = 0; i < 10000; i++)
			;
	turns += mine;
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return fputs("usage: spinners SECONDS COUNT\n", stderr), 2;
	const int count = atoi(argv[2]);
	pthread_t *threads = calloc(count, sizeof *threads);
	pthread_barrier_init(&ready, NULL, count + 1);
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, spin, NULL))
			return 2;
	end = now() + atof(argv[1]);
	pthread_barrier_wait(&ready);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("turns=%ld\n", turns);
	return 0;
}
