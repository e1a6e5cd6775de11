#include "symbols/jit/source.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum { CHUNK_SIZE = 256 << 10, FINGERPRINT_SIZE = 1024 };

static bool is_open(const struct jit_source *source)
{
	return source->path && source->fd >= 0;
}

static uint64_t fingerprint(const struct jit_source *source)
{
	char bytes[FINGERPRINT_SIZE];
	const size_t size = MIN(source->offset, sizeof bytes);
	const uint64_t offsets[] = {0, source->offset - size};
	uint64_t hash = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(offsets); i++) {
		const ssize_t got = pread(source->fd, bytes, size, (off_t)offsets[i]);
		hash = hash_bytes(bytes, (size_t)MAX(got, 0), hash);
	}
	return hash;
}

/* A writer that starts anew lists the code that lives now, so the rest is gone. */
static void start_over(struct jit_source *source, uint64_t time_ns)
{
	code_log_forget(&source->log, time_ns);
	source->offset = 0;
	source->unparsed.count = 0;
	source->map_parser = (struct perf_map_parser){0};
	source->dump_parser = (struct jitdump_parser){0};
}

void jit_source_open(struct jit_source *source, const char *path, int fd, uint64_t time_ns)
{
	jit_source_close(source);
	char *copy = alloc_string(path);
	free(source->path);
	source->path = copy;
	source->fd = fd;
	start_over(source, time_ns);
}

void jit_source_skip(struct jit_source *source, uint64_t size, uint64_t modified_unix_ns)
{
	source->offset = size;
	source->modified_unix_ns = modified_unix_ns;
	source->fingerprint = fingerprint(source);
}

static void parse(struct jit_source *source, uint64_t time_ns)
{
	struct buffer *bytes = &source->unparsed;
	const size_t used = source->kind == JIT_FILE_PERF_MAP
				    ? perf_map_parse(&source->map_parser, bytes->items,
						     bytes->count, time_ns, &source->log)
				    : jitdump_parse(&source->dump_parser, bytes->items,
						    bytes->count, time_ns, &source->log);
	bytes->count -= used;
	if (used)
		memmove(bytes->items, bytes->items + used, bytes->count);
}

static void check_size(struct jit_source *source)
{
	if (source->kind == JIT_FILE_PERF_MAP && source->bytes_read > UINT64_C(1) << 30)
		code_log_fail(&source->log, "more than 1 GiB was written to it");
	else if (source->bytes_read > UINT64_C(8) << 30)
		code_log_fail(&source->log, "more than 8 GiB was written to it");
}

static ssize_t read_next(const struct jit_source *source, char *bytes, size_t size)
{
	const ssize_t got = pread(source->fd, bytes, size, (off_t)source->offset);
	return got < 0 && errno == ESPIPE ? TEMP_FAILURE_RETRY(read(source->fd, bytes, size)) : got;
}

static void read_until(struct jit_source *source, uint64_t size, uint64_t time_ns)
{
	struct buffer *bytes = &source->unparsed;
	while (source->offset < size && !source->log.failure) {
		const size_t wanted = MIN(size - source->offset, (size_t)CHUNK_SIZE);
		vector_reserve(bytes, wanted);
		const ssize_t got = read_next(source, bytes->items + bytes->count, wanted);
		if (got <= 0)
			break;
		bytes->count += (size_t)got;
		source->offset += (size_t)got;
		source->bytes_read += (size_t)got;
		source->last_line_taken = false;
		parse(source, time_ns);
		check_size(source);
	}
	if (!bytes->count)
		buffer_free(bytes);
}

static bool was_rewritten(const struct jit_source *source, uint64_t size, uint64_t modified_unix_ns)
{
	if (!source->offset)
		return false;
	const bool changed_in_place = source->kind == JIT_FILE_PERF_MAP && size == source->offset &&
				      modified_unix_ns > source->modified_unix_ns;
	return size < source->offset || changed_in_place ||
	       fingerprint(source) != source->fingerprint;
}

void jit_source_read(struct jit_source *source, uint64_t size, uint64_t modified_unix_ns,
		     uint64_t time_ns)
{
	if (!is_open(source) || source->log.failure)
		return;
	if (was_rewritten(source, size, modified_unix_ns))
		start_over(source, time_ns);
	source->modified_unix_ns = MAX(source->modified_unix_ns, modified_unix_ns);
	read_until(source, size, time_ns);
	source->fingerprint = fingerprint(source);
}

void jit_source_catch_up(struct jit_source *source, uint64_t time_ns)
{
	struct stat status;
	if (!is_open(source) || fstat(source->fd, &status))
		return;
	const uint64_t size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : UINT64_MAX;
	const uint64_t modified_unix_ns = clock_ns_of(status.st_mtim);
	if (size != source->offset || modified_unix_ns != source->modified_unix_ns)
		jit_source_read(source, size, modified_unix_ns, time_ns);
}

void jit_source_take_last_line(struct jit_source *source, uint64_t time_ns)
{
	if (source->kind != JIT_FILE_PERF_MAP || !source->unparsed.count || source->last_line_taken)
		return;
	perf_map_parse_line(source->unparsed.items, source->unparsed.count, time_ns, &source->log);
	source->last_line_taken = true;
}

void jit_source_add_notes(const struct jit_source *source, struct notes *notes)
{
	const uint64_t damaged = source->log.damaged;
	if (damaged)
		notes_add(notes,
			  "%s has %" PRIu64 " malformed %s%s; only their own names are affected",
			  source->path, damaged,
			  source->kind == JIT_FILE_PERF_MAP ? "line" : "record",
			  damaged == 1 ? "" : "s");
	if (source->log.failure)
		notes_add(notes, "%s was not read to its end, so it names no later samples: %s",
			  source->path, source->log.failure);
}

void jit_source_close(struct jit_source *source)
{
	if (is_open(source))
		close(source->fd);
	source->fd = -1;
	buffer_free(&source->unparsed);
}

void jit_source_free(struct jit_source *source)
{
	jit_source_close(source);
	code_log_free(&source->log);
	free(source->path);
}
