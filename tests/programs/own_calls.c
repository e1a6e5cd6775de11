/* own_calls SECONDS: main;outer;middle;leaf computes and sends datagrams, for that much CPU time.
 * leaf() makes the system call itself, so that no frame of libc is in the stack. */
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lifecycle/work.h"

static int ends[2];
static volatile long sink;

NOINLINE static void leaf(void)
{
	static char byte;
	for (volatile int i = 0; i < 400000; i++)
		;
	long result = SYS_write;
	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(ends[0]), "S"(&byte), "d"(1)
			 : "rcx", "r11", "memory");
	sink += result;
}

NOINLINE static void middle(void)
{
	leaf();
	sink++;
}

NOINLINE static void outer(void)
{
	middle();
	sink++;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && !socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends));
	for (int calls = 0; calls < 50 || seconds_on(CLOCK_THREAD_CPUTIME_ID) < atof(argv[1]);
	     calls++)
		outer();
	return 0;
}
