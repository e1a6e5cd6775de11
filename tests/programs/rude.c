/*
 * Puts terminal escapes in all the text that it controls, and a secret on its stack. One
 * thread spins in generated code, and one sleeps on a file. Usage: rude SECONDS
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define RUDE "\033]0;x\a\xc2\x9b\x9b\r"

static void *sleep_on_file(void *unused)
{
	pthread_setname_np(pthread_self(), "wait" RUDE);
	mkfifo("fifo" RUDE, 0600);
	open("fifo" RUDE, O_RDONLY);
	return unused;
}

static void (*generate(void))(void)
{
	/* mov $200000, %ecx; 1: dec %ecx; jnz 1b; ret */
	static const char code[] = "\xb9\x40\x0d\x03\x00\xff\xc9\x75\xfc\xc3";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof code);
	FILE *map = fopen("rude.map", "w");
	if (!map)
		abort();
	fprintf(map, "%lx 10 generated%s\n", (unsigned long)page, RUDE);
	fclose(map);
	return (void (*)(void))page;
}

#line 1 "source\033]0;x\a.c"
__attribute__((noinline)) void native(void)
{
	__asm__ volatile("mov $200000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx");
}

int main(int argc, char **argv)
{
	char secret[64];
	snprintf(secret, sizeof secret, "%s", getenv("SECRET"));
	__asm__ volatile("" : : "r"(secret) : "memory");
	pthread_setname_np(pthread_self(), "rude" RUDE);
	void (*generated)(void) = generate();
	pthread_t sleeper;
	pthread_create(&sleeper, NULL, sleep_on_file, NULL);
	while (argc > 1 && (double)clock() < strtod(argv[1], NULL) * CLOCKS_PER_SEC) {
		native();
		generated();
	}
	return 0;
}
