/* speedscope's own format: one "sampled" profile for each thread, with its samples in order. */
#include "base/interner.h"
#include "profile/units.h"
#include "report/json_text.h"
#include "report/writers.h"

/* speedscope shows one profile at a time, so more threads than this are put into one. */
enum { MOST_THREADS = 64 };

struct sample {
	uint32_t stack;
	double weight;
};

struct track {
	const struct profile_thread *thread; /* NULL if it holds all */
	VECTOR(struct sample) samples;
	double total;
};

static void add_sample(struct track *track, const struct view_event *event)
{
	if (!track->samples.count ||
	    track->samples.items[track->samples.count - 1].stack != event->stack)
		vector_push(&track->samples, {.stack = event->stack});
	track->samples.items[track->samples.count - 1].weight += event->weight;
	track->total += event->weight;
}

static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = left;
	const struct track *b = right;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->thread, b->thread);
}

static void put_frames(FILE *out, const struct view *view)
{
	fputs(",\n\"shared\": {\"frames\": [", out);
	vector_foreach (frame, &view->frames) {
		fputs(frame == view->frames.items ? "\n{\"name\": " : ",\n{\"name\": ", out);
		json_put_string(out, frame->name);
		if (frame->file)
			json_put_string_member(out, "file", frame->file);
		if (frame->line)
			json_put_integer_member(out, "line", frame->line);
		putc('}', out);
	}
	fputs("]}", out);
}

static void put_track(FILE *out, const struct view *view, const struct track *track)
{
	const struct profile_thread *thread = track->thread;
	AUTO_FREE char *name =
		thread ? alloc_printf("%s (%d/%d)", thread->name, thread->pid, thread->tid)
		       : alloc_string("all threads");
	fputs("\n{\"type\": \"sampled\"", out);
	json_put_string_member(out, "name", name);
	json_put_string_member(out, "unit",
			       view->value == VALUE_COUNT ? "none" : units_weight_name(view));
	json_put_number_member(out, "startValue", 0);
	json_put_number_member(out, "endValue", track->total);
	fputs(", \"samples\": [", out);
	vector_foreach (sample, &track->samples) {
		const struct view_stack *stack = &view->stacks.items[sample->stack];
		fputs(sample == track->samples.items ? "\n" : ",\n", out);
		for (uint32_t i = 0; i < stack->count; i++)
			fprintf(out, "%c%u", i ? ',' : '[', stack->frames[i]);
		putc(']', out);
	}
	fputs("],\n\"weights\": [", out);
	vector_foreach (sample, &track->samples)
		fprintf(out, "%s%s", sample == track->samples.items ? "" : ",",
			units_number(sample->weight).text);
	fputs("]}", out);
}

struct error *speedscope_write(FILE *out, const struct rendering *rendering)
{
	const struct view *view = rendering->view;
	CLEANUP(interner_free) struct interner shown = {0};
	vector_foreach (event, &view->events)
		interner_add(&shown, &event->thread, sizeof event->thread);
	const bool by_thread = view->has_times && shown.values.count <= MOST_THREADS;
	struct track tracks[MOST_THREADS] = {0};
	vector_foreach (event, &view->events) {
		struct track *track = &tracks[by_thread ? interner_add(&shown, &event->thread,
								       sizeof event->thread)
							: 0];
		track->thread = by_thread ? &view->threads.items[event->thread] : NULL;
		if (event->weight > 0)
			add_sample(track, event);
	}
	qsort(tracks, MOST_THREADS, sizeof *tracks, compare_tracks);

	fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\"", out);
	json_put_string_member(out, "name", format_subject(rendering));
	json_put_string_member(out, "exporter", PACKAGE_STRING);
	put_frames(out, view);
	fputs(",\n\"profiles\": [", out);
	for (size_t i = 0; i < MOST_THREADS && (!i || tracks[i].samples.count); i++) {
		fputs(i ? "," : "", out);
		put_track(out, view, &tracks[i]);
		vector_free(&tracks[i].samples);
	}
	fputs("]}\n", out);
	return NULL;
}
