/* A library whose `run` spins for a while in a static function, which -DWORK=NAME names. */
#include <time.h>

#ifndef WORK
#define WORK work
#endif

void run(void);

static __attribute__((noinline)) void WORK(void)
{
	__asm__ volatile("mov $2000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx");
}

void run(void)
{
	for (const clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		WORK();
}
