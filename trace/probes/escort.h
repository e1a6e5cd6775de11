/*
 * Runs a command, and holds it whenever it has got new code, before any of that runs: probes placed
 * then see the very first call. For that the command and its descendants stop at each system call
 * under ptrace, until the caller has what it was looking for. No thread is interrupted, no signal's
 * stop is reaped and nothing is changed that would need putting back, so prof may be killed at any
 * moment.
 */
#pragma once

#include "base/map.h"
#include "trace/launch.h"
#include "trace/witness.h"

enum escort_verdict {
	ESCORT_GO_ON,
	ESCORT_ONLY_THIS_PROCESS,
	ESCORT_LET_GO,
};

/* Called once a program's libraries are loaded, and for each that is loaded later. */
typedef enum escort_verdict escort_visitor(void *context, pid_t pid);

struct escort {
	escort_visitor *visit;
	void *context;
	struct launched child;
	struct witness witness;
	int fd;		    /* readable when escort_advance() has work */
	struct map loading; /* a process whose loader is at work, to that loader's address */
	bool lets_go;
	pid_t only_pid; /* or 0 */
	bool has_ended;
	int wait_status;
};

/* Returns once the command has been exec'd. `*exec_failed` is as for launch_finish(). */
MUST_CHECK struct error *escort_start(struct escort *escort, const struct launch *launch,
				      escort_visitor *visit, void *context, bool *exec_failed);

/* Never blocks. */
void escort_advance(struct escort *escort);

/* Each thread is released at its next stop that is not a call's entry. */
void escort_let_go(struct escort *escort);

/* Passes on a signal that prof received, unless the command has got it with its process group. */
void escort_forward_signal(const struct escort *escort, int signal_number);

void escort_free(struct escort *escort);
