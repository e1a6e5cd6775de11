/*
 * Starting a command in two steps, so that its parent can get ready between the fork and the exec.
 * The child stays in the caller's session and process group.
 */
#pragma once

#include "trace/tracer.h"

struct launched {
	pid_t pid;
	int fd; /* becomes readable once the exec has succeeded or failed */
};

/* The child waits for launch_release(). If `fd` is closed instead, it exits. */
MUST_CHECK struct error *launch_fork(const struct launch *launch, struct launched *child);
void launch_release(const struct launched *child);

/* Waits for the outcome and closes `fd`. `*exec_failed` tells the exec's error from others. */
MUST_CHECK struct error *launch_finish(const struct launch *launch, struct launched *child,
				       bool *exec_failed);

/*
 * For a helper process that has just been forked: gives it `name`, points its stdin and stdout at
 * /dev/null, and closes every descriptor above stderr but those in `kept`.
 */
void launch_become_helper(const char *name, const int *kept, size_t kept_count);

/* Points one of the standard descriptors at /dev/null. */
void launch_silence(int fd);
