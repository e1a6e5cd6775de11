#include "cli/recordings.h"

#include "cli/output_file.h"
#include "cli/period_files.h"

bool recordings_cover(const struct options *options, const struct output *output)
{
	return output_is_recording(output) && !period_files_cover(options, output);
}

static void close_one(struct recordings *recordings, size_t index)
{
	const struct live_recording *recording = &recordings->open.items[index];
	if (recording->recorder)
		recorder_free(recording->recorder);
	alloc_close_descriptor(&recording->fd);
	vector_remove_unordered(&recordings->open, index);
}

static void give_up_on_error(struct recordings *recordings, size_t index, struct error *error)
{
	if (!error)
		return;
	error = error_wrap(error, "%s", recordings->open.items[index].name);
	recordings->error = error_first(recordings->error, error);
	close_one(recordings, index);
}

void recordings_open(struct recordings *recordings, const struct options *options,
		     const struct outputs *outputs)
{
	vector_foreach (output, outputs) {
		if (!recordings_cover(options, output))
			continue;
		struct live_recording recording = {.name = output->name};
		struct error *error = output_file_open_in_place(output->name, &recording.fd);
		if (error) {
			recordings->error = error_first(recordings->error, error);
			continue;
		}
		error = recorder_new(recording.fd, &recording.recorder);
		if (error)
			recording.recorder = NULL;
		vector_push(&recordings->open, recording);
		give_up_on_error(recordings, recordings->open.count - 1, error);
	}
}

void recordings_flush(struct recordings *recordings, const struct profile *profile)
{
	for (size_t i = recordings->open.count; i-- > 0;)
		give_up_on_error(recordings, i,
				 recorder_flush(recordings->open.items[i].recorder, profile));
}

void recordings_end_segment(struct recordings *recordings)
{
	vector_foreach (recording, &recordings->open)
		recorder_end_segment(recording->recorder);
}

void recordings_finish(struct recordings *recordings)
{
	for (size_t i = recordings->open.count; i-- > 0;)
		give_up_on_error(recordings, i,
				 recorder_finish(recordings->open.items[i].recorder));
}

struct error *recordings_close(struct recordings *recordings)
{
	while (recordings->open.count)
		close_one(recordings, 0);
	vector_free(&recordings->open);
	struct error *error = recordings->error;
	recordings->error = NULL;
	return error;
}
