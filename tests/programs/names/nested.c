/* Spins in `mix`, inlined in `step`, inlined in the static `spin`. Usage: nested [SECONDS] */
#include <stdlib.h>
#include <time.h>

static inline __attribute__((always_inline)) void mix(void)
{
	__asm__ volatile("mov $200000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx"); /* line of mix */
}

static inline __attribute__((always_inline)) void step(void)
{
	mix(); /* line of step */
}

static __attribute__((noinline)) void spin(void)
{
	for (int i = 0; i < 10; i++)
		step(); /* line of spin */
}

int main(int argc, char **argv)
{
	const double seconds = argc > 1 ? strtod(argv[1], NULL) : 0.2;
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		spin();
	return 0;
}
