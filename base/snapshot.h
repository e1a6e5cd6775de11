/*
 * One thread at one moment: its registers and the memory that was copied with them. Unwinding
 * needs nothing else that changes, so it can run late, or in a test with no process at all.
 */
#pragma once

#include <stddef.h>

#include "base/event.h"
#include "base/plan.h"

enum snapshot_source {
	SNAPSHOT_STOPPED, /* by ptrace: all registers */
	SNAPSHOT_ASLEEP,  /* through /proc: pc and sp, and the thread pointer once that is known */
	SNAPSHOT_PERF,	  /* by the kernel: no thread pointer, and the stack alone */
	SNAPSHOT_UNCHANGED, /* nothing: the thread is where its last snapshot showed it */
};

enum thread_activity {
	THREAD_RUNNING,
	THREAD_RUNNABLE, /* waits for a core */
	THREAD_SLEEPING,
	THREAD_IN_DISK_WAIT, /* uninterruptible */
	THREAD_STOPPED,	     /* by a signal or a debugger */
};

struct memory_range {
	uint64_t address;
	size_t size; /* 0 if nothing was copied */
	const uint8_t *bytes;
};

struct snapshot {
	uint32_t image;
	pid_t tid;
	uint64_t time_ns;
	uint32_t weight; /* in periods; 1 for a socket call */
	enum snapshot_source source;
	enum thread_activity activity;
	int32_t syscall; /* the call that the thread is in, or -1 */
	uint64_t syscall_arguments[6];
	struct registers registers;
	struct memory_range ranges[CAPTURE_SLOT_COUNT];
	const struct socket_call
		*socket; /* for EVENT_SOCKET, where `time_ns` is the call's start */
};

/* Fails unless one range holds all of the bytes. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t size);

static inline bool snapshot_read_word(const struct snapshot *snapshot, uint64_t address,
				      uint64_t *word)
{
	return snapshot_read(snapshot, address, word, sizeof *word);
}
