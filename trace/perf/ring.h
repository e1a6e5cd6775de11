/*
 * The buffer into which the kernel writes the perf records of one CPU. It belongs to an event of
 * the worker's own that counts nothing, so it outlasts any target. A record stays in place, and
 * takes up room, until it is released.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct perf_ring {
	int cpu;
	int fd;				   /* becomes readable when the ring is half full */
	struct perf_event_mmap_page *page; /* NULL until it is mapped */
	size_t size;
	uint64_t next, end; /* what is left of the records that the last look found */
};

/* Both set errno on failure. `size` is a power of two, and counts as locked memory. */
bool perf_ring_open(struct perf_ring *ring, int cpu);
bool perf_ring_map(struct perf_ring *ring, size_t size);
void perf_ring_unmap(struct perf_ring *ring);
void perf_ring_close(struct perf_ring *ring);

/* Finds the records written so far. */
void perf_ring_look(struct perf_ring *ring);

/* The position and header of the next of them. */
bool perf_ring_next(struct perf_ring *ring, uint64_t *position, struct perf_event_header *header);

/* The bytes at a position: in place, or in `spare` where they wrap around the ring's end. */
const uint8_t *perf_ring_bytes(const struct perf_ring *ring, uint64_t position, size_t size,
			       struct buffer *spare);

/* Gives the kernel back the room of all that the last look found. */
void perf_ring_release(struct perf_ring *ring);

/* The system call, for one thread on one CPU. Returns -1 and sets errno on failure. */
int perf_open_event(struct perf_event_attr *event, pid_t tid, int cpu, int group_fd);
