/* `weigh` spends 75% on one line and 25% on another. `descend` recurses twice on one line. */
#include <time.h>

/* Aligned, since a loop that straddles two cache lines is slower. */
#define SPIN(count)                                                                                \
	__asm__ volatile("mov $" #count ", %%ecx; .p2align 6; 1: dec %%ecx; jnz 1b" ::: "rcx")

static __attribute__((noinline)) int weigh(void)
{
	SPIN(300000); /* the heavy line */
	SPIN(100000); /* the light line */
	return (int)clock();
}

static __attribute__((noinline)) int descend(int depth)
{
	return depth ? descend(depth - 1) * descend(depth - 1) != 1 : weigh(); /* both calls */
}

int main(int argc, char **argv)
{
	(void)argv;
	while (clock() < CLOCKS_PER_SEC / 2)
		descend(argc + 3);
	return 0;
}
