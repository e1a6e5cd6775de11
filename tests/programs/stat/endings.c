/* endings MODE COUNT: makes COUNT calls that begin or end in an awkward way. A call that spins
 * takes 1 ms of CPU, and 4 ms outside follow it. */
#include <malloc.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../program.h"
#include "spin.h"

static jmp_buf back;
static void *volatile block;

NOINLINE void work(void)
{
	spin_us(1000);
}

NOINLINE void outside(void)
{
	spin_us(4000);
}

NOINLINE void jumper(int i)
{
	work();
	if (i % 2 == 0)
		longjmp(back, 1);
	sink++;
}

NOINLINE void deeper(int i)
{
	jumper(i);
	sink++;
}

/* These are in assembly, since a compiler merges returns and turns tail calls into loops. */
#define FUNCTION(name, code)                                                                       \
	void name(long);                                                                           \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" code           \
		"\n.size " #name ", . - " #name)
#define RETURN_IF(number) "cmp $" #number ", %edi; jne 1f; ret; 1:"
#define SIX_RETURNS RETURN_IF(0) RETURN_IF(1) RETURN_IF(2) RETURN_IF(3) RETURN_IF(4) "ret"

FUNCTION(hands_on, "jmp work");
FUNCTION(sleeps_last, "mov $2000, %edi; jmp usleep@PLT");
FUNCTION(branchy, SIX_RETURNS);
FUNCTION(forky, SIX_RETURNS);
FUNCTION(pointed_at, SIX_RETURNS);
FUNCTION(loops_at_start, "dec %rdi; jg loops_at_start; ret");
FUNCTION(ping, "dec %rdi; jl 1f; jmp pong; 1: ret");
FUNCTION(pong, "jmp ping");
FUNCTION(empty, "ret");

static void (*volatile pointers[])(long) = {pointed_at, hands_on, sleeps_last};

NOINLINE void keep(void *memory)
{
	block = memory;
	free(block);
}

/* 1 + 20 + 300 + 4000 + 50000 + 600000 + 7000000 bytes. */
NOINLINE void allocators(void)
{
	void *memory = block = NULL;
	keep(malloc(1));
	keep(calloc(4, 5));
	block = NULL;
	block = realloc(block, 300);
	keep(realloc(block, 4000));
	if (!posix_memalign(&memory, 8, 50000))
		keep(memory);
	keep(aligned_alloc(16, 600000));
	keep(memalign(64, 7000000));
	sink++;
}

NOINLINE void touch_pages(void)
{
	enum { PAGES = 100, PAGE = 4096 };
	volatile char *pages =
		mmap(NULL, PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < PAGES; i++)
		pages[i * PAGE] = 1;
	munmap((void *)pages, PAGES * PAGE);
	sink++;
}

NOINLINE void jump_once(int i)
{
	if (!setjmp(back))
		(i ? deeper : jumper)(i);
	outside();
}

NOINLINE void tail_calls(void)
{
	pointers[1](0);
	work();
	pointers[2](0);
	outside();
}

NOINLINE void odd_shapes(int i)
{
	branchy(i % 6);
	forky(i % 6);
	pointers[0](i % 6);
	loops_at_start(5);
	ping(2);
	empty(0);
	sink++;
}

int main(int argc, char **argv)
{
	const int count = argc > 2 ? atoi(argv[2]) : 0;
	for (int i = 0; i < count; i++) {
		if (!strcmp(argv[1], "jump"))
			jump_once(i);
		else if (!strcmp(argv[1], "tail"))
			tail_calls();
		else if (!strcmp(argv[1], "shapes"))
			odd_shapes(i);
		else if (!strcmp(argv[1], "allocate"))
			allocators();
		else
			touch_pages();
		keep(malloc(999));
	}
	puts("done");
	exit(argc > 3 ? atoi(argv[3]) : 0);
}
