/* host LIBRARY [GO MORE]: twice loads LIBRARY, each time somewhere else, and calls its late_call()
 * 50 times. With files named, it loads once GO exists and calls on until MORE does. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	while (argc > 3 && access(argv[2], F_OK))
		usleep(5000);
	for (int round = 0; round < 2; round++) {
		void *library = dlopen(argv[1], RTLD_NOW);
		void (*call)(void) = library ? (void (*)(void))dlsym(library, "late_call") : NULL;
		if (!call)
			return 1;
		for (int i = 0; i < 50; i++)
			call();
		for (; argc > 3 && access(argv[3], F_OK); usleep(1000))
			call();
		dlclose(library);
		if (mmap((void *)((size_t)call & ~(size_t)4095), 4096, PROT_NONE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
			return 1;
	}
	puts("done");
	return 0;
}
