#include "cli/period_files.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"

bool period_files_cover(const struct options *options, const struct output *output)
{
	return options->every_ns && (strstr(output->name, "%n") || strstr(output->name, "%t"));
}

/* UTC, so that names never repeat. */
static void add_stamp(struct buffer *name, struct period_stamp stamp)
{
	char second[32];
	struct tm parts;
	strftime(second, sizeof second, "%Y%m%dT%H%M%S",
		 gmtime_r(&(time_t){(time_t)(stamp.unix_ns / NS_PER_S)}, &parts));
	buffer_add_string(name, second);
	if (stamp.precision == STAMP_MILLISECONDS)
		buffer_printf(name, ".%03u", (unsigned)(stamp.unix_ns % NS_PER_S / NS_PER_MS));
	vector_push(name, 'Z');
}

char *period_files_expand(const char *pattern, uint64_t number, struct period_stamp stamp)
{
	struct buffer name = {0};
	for (const char *next = pattern; *next; next++) {
		if (next[0] != '%' || (next[1] != 'n' && next[1] != 't'))
			vector_push(&name, *next);
		else if (*++next == 'n')
			buffer_printf(&name, "%" PRIu64, number);
		else
			add_stamp(&name, stamp);
	}
	return buffer_string(&name);
}

/* With milliseconds where seconds do not tell periods apart. */
static struct period_stamp next_stamp(struct period_files *files, const struct options *options,
				      uint64_t start_unix_ns)
{
	const uint64_t second = start_unix_ns / NS_PER_S;
	const bool is_brief = options->every_ns < NS_PER_S || second == files->last_second;
	files->last_second = second;
	return (struct period_stamp){start_unix_ns, is_brief ? STAMP_MILLISECONDS : STAMP_SECONDS};
}

static void remove_oldest(struct period_files *files, size_t kept)
{
	while (files->written.count > kept) {
		unlink(files->written.items[0]);
		free(files->written.items[0]);
		memmove(files->written.items, files->written.items + 1,
			--files->written.count * sizeof *files->written.items);
	}
}

struct error *period_files_write(struct period_files *files, const struct options *options,
				 const struct outputs *outputs, const struct view *view)
{
	const struct period_stamp stamp =
		next_stamp(files, options, view->facts->start_unix_ns + view->facts->from_ns);
	files->count++;
	const struct rendering rendering = {.view = view, .options = &options->report};
	struct error *first_error = NULL;
	size_t per_period = 0;
	vector_foreach (output, outputs) {
		if (!period_files_cover(options, output))
			continue;
		per_period++;
		char *name = period_files_expand(output->name, files->count, stamp);
		struct error *error = output_write(output, name, &rendering);
		if (options->keep && !error)
			vector_push(&files->written, name);
		else
			free(name);
		first_error = error_first(first_error, error);
	}
	remove_oldest(files, options->keep * per_period);
	return first_error;
}

void period_files_free(struct period_files *files)
{
	vector_foreach (name, &files->written)
		free(*name);
	vector_free(&files->written);
}
