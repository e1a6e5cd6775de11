#include "profile/recording.h"
#include "report/writers.h"

/* A recording is never shaped, so that it can be shaped anew. */
struct error *data_write(FILE *out, const struct rendering *rendering)
{
	recording_write(out, rendering->view->profile);
	return NULL;
}
