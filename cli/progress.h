/* One line on the terminal that shows that prof is at work. Its zero value shows nothing. */
#pragma once

#include "cli/options.h"

struct progress {
	const struct options *options;
	uint64_t next_ns;
	int width; /* of what is on the screen */
};

void progress_init(struct progress *progress, const struct options *options);
void progress_update(struct progress *progress, uint64_t elapsed_ns, uint64_t weight);
void progress_clear(struct progress *progress);
