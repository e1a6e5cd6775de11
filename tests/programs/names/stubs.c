/* Calls a tiny function through the PLT, and the clock in the vdso. Needs -fno-builtin. */
#include <stdlib.h>
#include <time.h>

int main(void)
{
	volatile long sink = 0;
	while (clock() < CLOCKS_PER_SEC / 2) {
		struct timespec now;
		for (int i = 0; i < 300000; i++)
			sink = labs(i);
		for (int i = 0; i < 5000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
	return sink < 0;
}
