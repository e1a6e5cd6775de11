/*
 * loader each LIBRARY...    loads, runs and unloads each, printing the address of its `run`
 * loader keep LIBRARY       loads one, prints that address, and runs it until it is killed
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;
		if (!run)
			return 1;
		printf("%p\n", (void *)run);
		fflush(stdout);
		do
			run();
		while (!strcmp(argv[1], "keep"));
		dlclose(library);
	}
	return 0;
}
