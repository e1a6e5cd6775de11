#include "symbols/jit/user_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

static struct error *check_contents(const struct jit_source *source)
{
	const struct code_log *log = &source->log;
	if (log->failure)
		return error_new("%s", log->failure);
	if (log->damaged && !log->index.entries.count)
		return error_with_remedy(error_new("none of its lines is an entry"),
					 "a perf map is UTF-8 text with lines of START SIZE NAME, "
					 "the numbers in hexadecimal");
	return NULL;
}

static struct error *open_source(struct jit_source *source, const char *path)
{
	/* Opening a FIFO that has no writer would wait for ever; reading one just ends. */
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_new("%s", strerror(errno));
	jit_source_open(source, path, fd, 0);
	struct stat status;
	if (fstat(fd, &status) || fcntl(fd, F_SETFL, 0))
		return error_new("%s", strerror(errno));
	if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
		return error_new("it is neither a regular file nor a pipe");
	jit_source_catch_up(source, 0);
	jit_source_take_last_line(source, 0);
	if (S_ISFIFO(status.st_mode))
		jit_source_close(source);
	return check_contents(source);
}

struct error *jit_user_maps_open(const struct string_list *paths, struct notes *notes,
				 struct jit_user_maps **maps)
{
	*maps = alloc_zeroed(1, sizeof **maps);
	(*maps)->notes = notes;
	(*maps)->looked_ns = clock_now_ns();
	for (size_t i = 0; i < paths->count; i++) {
		struct jit_source source = {.kind = JIT_FILE_PERF_MAP};
		struct error *error = open_source(&source, paths->items[i]);
		vector_push(&(*maps)->sources, source);
		if (error) {
			jit_user_maps_free(*maps);
			*maps = NULL;
			return error_wrap(error, "cannot read the perf map %s", paths->items[i]);
		}
	}
	return NULL;
}

/* A careful writer renames a new file over the old one. */
static void reopen_if_replaced(struct jit_source *source, uint64_t time_ns)
{
	struct stat named;
	struct stat opened;
	if (fstat(source->fd, &opened) || stat(source->path, &named) ||
	    (named.st_dev == opened.st_dev && named.st_ino == opened.st_ino))
		return;
	const int fd = files_open_regular(AT_FDCWD, source->path);
	if (fd >= 0)
		jit_source_open(source, source->path, fd, time_ns);
}

void jit_user_maps_follow(struct jit_user_maps *maps, uint64_t time_ns)
{
	if (!maps->sources.count || time_ns <= maps->looked_ns)
		return;
	const uint64_t appeared_ns = maps->looked_ns + 1;
	maps->looked_ns = clock_now_ns();
	vector_foreach (source, &maps->sources) {
		reopen_if_replaced(source, appeared_ns);
		jit_source_catch_up(source, appeared_ns);
	}
}

void jit_user_maps_settle(struct jit_user_maps *maps)
{
	jit_user_maps_follow(maps, UINT64_MAX);
	vector_foreach (source, &maps->sources) {
		jit_source_take_last_line(source, maps->looked_ns);
		jit_source_add_notes(source, maps->notes);
	}
}

void jit_user_maps_free(struct jit_user_maps *maps)
{
	if (!maps)
		return;
	vector_foreach (source, &maps->sources)
		jit_source_free(source);
	vector_free(&maps->sources);
	free(maps);
}
