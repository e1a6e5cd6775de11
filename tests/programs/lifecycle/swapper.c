/* swapper SECONDS: loads ./first.so and ./second.so by turns, at one address, and works below each
 * for 1 ms. Built with -DINSIDE=NAME it is such a library, in which that function is the caller. */
#include <dlfcn.h>

#include "work.h"

typedef void callback(double);
static volatile int sink;

#ifdef INSIDE
void entry(callback *work);

NOINLINE static void INSIDE(callback *work)
{
	work(0.001);
	sink++;
}

void entry(callback *work)
{
	INSIDE(work);
	sink++;
}
#else
WORK(called_back)

static void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	CHECK(library);
	((void (*)(callback *))dlsym(library, "entry"))(called_back);
	dlclose(library);
}

NOINLINE static void use_first(void)
{
	use("./first.so");
	sink++;
}

NOINLINE static void use_second(void)
{
	use("./second.so");
	sink++;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < atof(argv[1])) {
		use_first();
		use_second();
	}
	return 0;
}
#endif
