#include "trace/perf/ring.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_open_event(struct perf_event_attr *event, pid_t tid, int cpu, int group_fd)
{
	event->size = sizeof *event;
	/* Events that share a ring must share a clock. */
	event->use_clockid = 1;
	event->clockid = CLOCK_MONOTONIC;
	return (int)syscall(SYS_perf_event_open, event, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

bool perf_ring_open(struct perf_ring *ring, int cpu)
{
	struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1};
	*ring = (struct perf_ring){.cpu = cpu, .fd = perf_open_event(&event, 0, cpu, -1)};
	return ring->fd >= 0;
}

bool perf_ring_map(struct perf_ring *ring, size_t size)
{
	void *memory = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    ring->fd, 0);
	if (memory == MAP_FAILED)
		return false;
	ring->page = memory;
	ring->size = size;
	return true;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, (size_t)getpagesize() + ring->size);
	ring->page = NULL;
}

void perf_ring_close(struct perf_ring *ring)
{
	perf_ring_unmap(ring);
	close(ring->fd);
}

void perf_ring_look(struct perf_ring *ring)
{
	ring->end = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static const uint8_t *data_of(const struct perf_ring *ring)
{
	return (const uint8_t *)ring->page + getpagesize();
}

bool perf_ring_next(struct perf_ring *ring, uint64_t *position, struct perf_event_header *header)
{
	if (ring->next >= ring->end)
		return false;
	/* Records are multiples of 8 bytes, so a header never wraps. */
	memcpy(header, data_of(ring) + ring->next % ring->size, sizeof *header);
	*position = ring->next;
	ring->next += header->size;
	return header->size >= sizeof *header;
}

const uint8_t *perf_ring_bytes(const struct perf_ring *ring, uint64_t position, size_t size,
			       struct buffer *spare)
{
	const size_t offset = position % ring->size;
	const size_t before_end = ring->size - offset;
	if (size <= before_end)
		return data_of(ring) + offset;
	spare->count = 0;
	buffer_add(spare, data_of(ring) + offset, before_end);
	buffer_add(spare, data_of(ring), size - before_end);
	return (const uint8_t *)spare->items;
}

void perf_ring_release(struct perf_ring *ring)
{
	ring->next = ring->end;
	__atomic_store_n(&ring->page->data_tail, ring->end, __ATOMIC_RELEASE);
}
