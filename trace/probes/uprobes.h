/*
 * A set of uprobes, defined as one tracepoint. The definition alone does nothing: a process traps
 * only while a perf event for it is open, and that ends with prof. A janitor process removes the
 * definition then, also after kill -9.
 *
 * perf's own uprobe events would need no definition, but they cannot be inherited: the kernel
 * reads their path again from the memory of the thread that forks, and fails the fork.
 */
#pragma once

#include "trace/probes/probes.h"

struct uprobes {
	uint64_t tracepoint;
	pid_t janitor_pid; /* 0 if nothing is defined */
	int janitor_fd;
};

MUST_CHECK struct error *uprobes_define(pid_t pid, const struct address_list *addresses,
					struct uprobes *uprobes);

/* Call it once the perf events are closed. */
void uprobes_remove(struct uprobes *uprobes);
