/*
 * A signal does not say whether it was sent to one process or to its whole group. The witness is a
 * child in the caller's group that nobody has reason to signal: it blocks everything, so what is
 * pending there went to the group. It ends with its parent.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid; /* 0 if there is none, and then it has seen nothing */
	int fd;
};

/* Call it with all signals blocked. */
struct witness witness_start(void);

/* Whether the group was sent this signal since the last time of asking. */
bool witness_saw(const struct witness *witness, int signal_number);

void witness_end(struct witness *witness);
