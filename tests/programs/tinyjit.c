/* tinyjit MODE SECONDS: a JIT that puts first_method, then second_method, at the SAME address.
 * Each runs for half the CPU time, keeps no frame pointer, has no CFI, and calls native_leaf().
 * The true stacks are main;run_method;{first,second}_method;native_leaf, 50% each.
 * MODE map appends to /tmp/perf-PID.map as code appears; jitdump writes ./jit-PID.dump;
 * exit writes the map only when it ends, so it lists second_method alone. x86-64 only. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "program.h"
typedef void (*method_fn)(void (*)(void));
static volatile uint64_t sink;

static uint64_t now_ns(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

NOINLINE void native_leaf(void)
{
	for (int i = 0; i < 200000; i++)
		sink += i;
}

NOINLINE void run_method(method_fn method, double seconds)
{
	/* Reading this clock is a system call, which attracts stops, so it is done seldom. */
	for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;)
		for (int i = 0; i < 16; i++)
			method(native_leaf);
}

/* sub rsp,FRAME; call rdi; add rsp,FRAME; ret */
static size_t emit(uint8_t *code, uint8_t frame)
{
	const uint8_t bytes[] = {0x48, 0x83, 0xec, frame, 0xff, 0xd7,
				 0x48, 0x83, 0xc4, frame, 0xc3};
	memcpy(code, bytes, sizeof bytes);
	return sizeof bytes;
}

static void append_to_map(const uint8_t *code, size_t size, const char *name)
{
	char path[64];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, size, name);
	fclose(map);
}

static FILE *open_jitdump(void)
{
	char path[64];
	snprintf(path, sizeof path, "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	struct {
		uint32_t magic, version, size, machine, pad, pid;
		uint64_t timestamp, flags;
	} header = {0x4A695444, 1, sizeof header, 62, 0, getpid(), now_ns(), 0};
	fwrite(&header, sizeof header, 1, dump);
	fflush(dump);
	/* Profilers find the file through this executable mapping. */
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(2);
	return dump;
}

static void append_to_jitdump(FILE *dump, const uint8_t *code, size_t size, const char *name,
			      int index)
{
	struct {
		uint32_t kind, size;
		uint64_t timestamp;
		uint32_t pid, tid;
		uint64_t vma, address, code_size, index;
	} load = {0,
		  sizeof load + strlen(name) + 1 + size,
		  now_ns(),
		  getpid(),
		  getpid(),
		  (uintptr_t)code,
		  (uintptr_t)code,
		  size,
		  index};
	fwrite(&load, sizeof load, 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, size, 1, dump);
	fflush(dump);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return fputs("usage: tinyjit map|jitdump|exit SECONDS\n", stderr), 2;
	const char *mode = argv[1], *names[] = {"first_method", "second_method"};
	FILE *dump = strcmp(mode, "jitdump") ? NULL : open_jitdump();
	uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t size = 0;
	for (int i = 0; i < 2; i++) {
		size = emit(code, i ? 0x48 : 0x28);
		if (dump)
			append_to_jitdump(dump, code, size, names[i], i);
		else if (!strcmp(mode, "map"))
			append_to_map(code, size, names[i]);
		run_method((method_fn)code, atof(argv[2]) / 2);
	}
	if (!strcmp(mode, "exit"))
		append_to_map(code, size, names[1]);
	return 0;
}
