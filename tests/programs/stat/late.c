/* A library for host.c, which calls its function once by itself while it is being loaded. */
#include "../program.h"

static volatile int sink;

NOINLINE void late_call(void)
{
	sink++;
}

__attribute__((constructor)) static void at_load(void)
{
	late_call();
	sink++;
}
