/* Makes small profiles from text, and renders them into strings. */
#pragma once

#include "base/buffer.h"
#include "profile/load.h"
#include "report/format.h"
#include "tests/unit/unit.h"

static inline void free_profile(struct profile **profile)
{
	profile_free(*profile);
}

static inline void free_view(struct view **view)
{
	view_free(*view);
}

#define AUTO_PROFILE CLEANUP(free_profile)
#define AUTO_VIEW CLEANUP(free_view)
#define SHAPE(...) (&(struct shape){__VA_ARGS__})
#define OPTIONS(...) (&(struct report_options){.percent_limit = -1, __VA_ARGS__})
#define PATTERN(text)                                                                              \
	{                                                                                          \
		(const char *[]){text}, 1, 1                                                       \
	}

static inline void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' is not in:\n%s", part, text);
}

static inline void assert_fails(struct error *error, const char *part)
{
	assert_has(error ? error->message : "no error", part);
	error_free(error);
}

/* A profile of the process "app", sampled at 1,000 Hz. */
static inline struct profile *new_profile(enum event_kind event)
{
	struct profile *profile = profile_new();
	profile_set_facts(profile,
			  &(struct run_facts){.command = "app --fast",
					      .service = "shop",
					      .event = event,
					      .period_ns = event == EVENT_SOCKET ? 0 : 1000000,
					      .start_unix_ns = 1700000000000000000,
					      .runs = 1});
	profile_intern_thread(profile, &(struct profile_thread){10, 10, "app", "app"});
	profile_intern_thread(profile, &(struct profile_thread){10, 11, "app", "worker 1"});
	return profile;
}

static inline location_id add_location(struct profile *profile, const struct frame_name *names,
				       size_t count)
{
	bool is_new;
	const struct location key = {.kind = LOCATION_MODULE,
				     .address = frame_name_hash(names) % 0xfffff};
	const location_id id = profile_intern_location(profile, &key, &is_new);
	profile_name_location(profile, id, &(struct profile_module){"/bin/app", "ab12"}, names,
			      count);
	return id;
}

/*
 * Names from the root, between commas. One may begin with * for JIT code, ^ for a replacement, ~
 * for an interpreter's own code or ? for a placeholder. A first name of "..." cuts the stack.
 */
static inline stack_id add_stack(struct profile *profile, const char *text)
{
	location_id locations[64];
	size_t first = ARRAY_LENGTH(locations);
	enum stack_extent extent = STACK_WHOLE;
	AUTO_FREE char *copy = alloc_string(text);
	char *rest = copy;
	for (const char *word; (word = strtok_r(rest, ",", &rest));) {
		const struct frame_name name = {.function = word + !!strchr("*^~?", *word),
						.kind = strchr("*^", *word) ? CODE_JIT
									    : CODE_NATIVE,
						.role = *word == '^'   ? ROLE_REPLACEMENT
							: *word == '~' ? ROLE_INTERPRETER
							: *word == '?' ? ROLE_UNNAMED
								       : ROLE_ORDINARY};
		if (!strcmp(word, "..."))
			extent = STACK_TRUNCATED;
		else
			locations[--first] = add_location(profile, &name, 1);
	}
	return profile_intern_stack(profile, locations + first, ARRAY_LENGTH(locations) - first,
				    extent);
}

static inline void add_event(struct profile *profile, const char *stack, struct event event)
{
	event.stack = add_stack(profile, stack);
	profile_add_event(profile, &event);
}

static inline void add_sample(struct profile *profile, const char *stack, double weight)
{
	add_event(profile, stack, (struct event){.weight = weight});
}

static inline struct view *view_of(const struct profile *profile, const struct shape *shape)
{
	struct view *view = NULL;
	assert_ok(view_new(profile, shape, &view));
	return view;
}

static inline struct buffer write_with(format_writer *write, const struct rendering *rendering)
{
	struct buffer text = {0};
	FILE *out = open_memstream(&text.items, &text.count);
	assert_ok(write(out, rendering));
	assert_int_equal(fclose(out), 0);
	return text;
}

static inline char *render(const struct profile *profile, const struct shape *shape,
			   const char *format, const struct report_options *options)
{
	AUTO_VIEW struct view *view = view_of(profile, shape);
	return write_with(format_by_name(format)->write,
			  &(struct rendering){.view = view, .options = options})
		.items;
}

static inline void assert_folded(const struct profile *profile, const struct shape *shape,
				 const char *expected)
{
	AUTO_FREE char *folded = render(profile, shape, "folded", OPTIONS());
	assert_string_equal(folded, expected);
}

static inline struct error *load_bytes(const void *bytes, size_t size, struct notes *warnings,
				       struct profile **profile)
{
	AUTO_FREE void *copy = alloc_copy(bytes, size);
	FILE *stream = fmemopen(copy, size, "r");
	struct error *error = profile_load_stream(stream, "input", warnings, profile);
	fclose(stream);
	return error;
}

/* The bytes have to load without a warning. */
static inline struct profile *load_cleanly(const void *bytes, size_t size)
{
	CLEANUP(notes_free) struct notes warnings = {0};
	struct profile *profile = NULL;
	assert_ok(load_bytes(bytes, size, &warnings, &profile));
	if (notes_count(&warnings))
		fail_msg("%s", notes_get(&warnings, 0));
	return profile;
}

static inline struct profile *load_text(const char *text)
{
	return load_cleanly(text, strlen(text));
}
