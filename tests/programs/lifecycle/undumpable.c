/* undumpable: makes itself not dumpable, then takes the name "private" and works until killed. */
#include <sys/prctl.h>

#include "work.h"

WORK(in_private)

int main(void)
{
	CHECK(!prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_NAME, "private"));
	in_private(1000);
	return 0;
}
