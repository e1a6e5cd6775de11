#include "trace/probes/core_rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	LARGEST_RING_BYTES = 16 << 20,
	SMALLEST_RING_BYTES = 32 << 10,
	ALL_RINGS_BYTES = 256 << 20,
	LONGEST_RECORD = 8192, /* a mapping's, with its path */
	IDENTITY_BYTES = 24,
};

#define NOTHING_NS UINT64_MAX

struct perf_event_attr core_rings_attributes(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.sample_type = RING_SAMPLE_TYPE,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

int core_rings_open_event(struct perf_event_attr *attributes, pid_t tid, int cpu, int group_fd)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, group_fd,
			    PERF_FLAG_FD_CLOEXEC);
}

static void unmap_rings(struct core_rings *rings)
{
	vector_foreach (ring, &rings->cores) {
		if (ring->page)
			munmap(ring->page, PAGE_BYTES + rings->data_bytes);
		close(ring->fd);
	}
	vector_free(&rings->cores);
}

/* Returns an errno, or 0. */
static int map_rings(struct core_rings *rings, int cpu_count)
{
	struct perf_event_attr idle =
		core_rings_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	idle.watermark = 1;
	idle.wakeup_watermark = (uint32_t)(rings->data_bytes / 16);
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		const int fd = core_rings_open_event(&idle, 0, cpu, -1);
		if (fd < 0 && errno == ENODEV)
			continue;
		if (fd < 0)
			return errno;
		void *page = mmap(NULL, PAGE_BYTES + rings->data_bytes, PROT_READ | PROT_WRITE,
				  MAP_SHARED, fd, 0);
		const int code = errno;
		vector_push(&rings->cores, {cpu, fd, page == MAP_FAILED ? NULL : page});
		if (page == MAP_FAILED)
			return code == EPERM ? ENOMEM : code;
		epoll_ctl(rings->poll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN});
	}
	return 0;
}

struct error *core_rings_open(struct core_rings *rings)
{
	const int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
	*rings = (struct core_rings){.data_bytes = LARGEST_RING_BYTES,
				     .poll_fd = epoll_create1(EPOLL_CLOEXEC)};
	while (rings->data_bytes * (size_t)cpu_count > ALL_RINGS_BYTES)
		rings->data_bytes /= 2;
	int code;
	while ((code = map_rings(rings, cpu_count)) == ENOMEM &&
	       rings->data_bytes > SMALLEST_RING_BYTES) {
		unmap_rings(rings);
		rings->data_bytes /= 2;
	}
	return code ? error_from_errno(code, "cannot use perf events") : NULL;
}

void core_rings_close(struct core_rings *rings)
{
	unmap_rings(rings);
	alloc_close_descriptor(&rings->poll_fd);
	rings->poll_fd = -1;
}

bool ring_record_parse(const void *bytes, size_t size, struct ring_record *record)
{
	struct reader reader = reader_of(bytes, size);
	*record = (struct ring_record){.type = reader_u32(&reader)};
	record->misc = reader_u16(&reader);
	reader_u16(&reader);
	if (reader_remaining(&reader) < IDENTITY_BYTES)
		return false;
	const bool is_sample = record->type == PERF_RECORD_SAMPLE;
	if (is_sample)
		record->source = reader_u64(&reader);
	else
		record->body = reader_slice(&reader, reader_remaining(&reader) - IDENTITY_BYTES);
	record->pid = (pid_t)reader_u32(&reader);
	record->tid = (pid_t)reader_u32(&reader);
	record->time_ns = reader_u64(&reader);
	if (is_sample)
		record->body = reader_slice(&reader, reader_remaining(&reader));
	else
		record->source = reader_u64(&reader);
	return true;
}

/* Returns the size of the record at the tail. One that wraps around is put together in `spare`. */
static size_t peek(const struct core_rings *rings, struct core_ring *ring,
		   uint8_t spare[static LONGEST_RECORD], struct ring_record *record)
{
	ring->next_ns = NOTHING_NS;
	if (ring->tail == ring->head)
		return 0;
	const uint8_t *data = (const uint8_t *)ring->page + PAGE_BYTES;
	const size_t offset = ring->tail & (rings->data_bytes - 1);
	const uint8_t *bytes = data + offset;
	struct perf_event_header header;
	memcpy(&header, bytes, sizeof header);
	const size_t before_end = rings->data_bytes - offset;
	if (header.size > before_end && header.size <= LONGEST_RECORD) {
		memcpy(spare, bytes, before_end);
		memcpy(spare + before_end, data, header.size - before_end);
		bytes = spare;
	}
	if (header.size > LONGEST_RECORD || !ring_record_parse(bytes, header.size, record))
		*record = (struct ring_record){0};
	record->core = (size_t)(ring - rings->cores.items);
	ring->next_ns = record->time_ns;
	return MAX(header.size, sizeof header);
}

/* The ring with the oldest record. `*until_ns` is lowered to where another one takes over. */
static struct core_ring *choose_ring(const struct core_rings *rings, uint64_t *until_ns)
{
	struct core_ring *oldest = NULL;
	vector_foreach (ring, &rings->cores)
		if (ring->next_ns < *until_ns && (!oldest || ring->next_ns < oldest->next_ns))
			oldest = ring;
	vector_foreach (ring, &rings->cores)
		if (ring != oldest && ring->next_ns < *until_ns)
			*until_ns = ring->next_ns + 1;
	return oldest;
}

/* A thread finishes a record before it runs elsewhere, so none of its earlier ones is missing. */
void core_rings_drain(struct core_rings *rings, uint64_t until_ns, ring_consumer *consume,
		      void *context)
{
	uint8_t spare[LONGEST_RECORD];
	struct ring_record record;
	vector_foreach (ring, &rings->cores) {
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		peek(rings, ring, spare, &record);
	}
	for (;;) {
		uint64_t turn_ns = until_ns;
		struct core_ring *ring = choose_ring(rings, &turn_ns);
		if (!ring)
			return;
		for (size_t size;
		     (size = peek(rings, ring, spare, &record)) && record.time_ns < turn_ns;) {
			ring->may_have_lost &= record.type != PERF_RECORD_LOST;
			consume(context, &record);
			ring->tail += size;
		}
		const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		ring->may_have_lost |= head - ring->page->data_tail + 256 > rings->data_bytes;
		__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	}
}
