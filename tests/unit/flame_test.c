#include <math.h>

#include "profile/load.h"
#include "report/flame.h"
#include "report/viewer/boxes.h"
#include "tests/unit/unit.h"

static struct profile *load_folded(const char *text)
{
	FILE *stream = fmemopen((void *)text, strlen(text), "r");
	struct notes warnings = {0};
	struct profile *profile = NULL;
	assert_ok(profile_load_stream(stream, "test", &warnings, &profile));
	notes_free(&warnings);
	fclose(stream);
	return profile;
}

/* Events of weight 1 in one function; for sockets, each a call of 2 ms and 512 bytes. */
static struct profile *make_profile(struct run_facts facts, size_t events)
{
	static const struct socket_call call = {"read", "", .duration_ns = 2000000, .bytes = 512};
	struct profile *profile = profile_new();
	facts.command = "shop --open";
	profile_set_facts(profile, &facts);
	bool is_new;
	const location_id location =
		profile_intern_location(profile, &(struct location){0}, &is_new);
	profile_name_location(profile, location, NULL, &(struct frame_name){.function = "work"}, 1);
	const struct event event = {
		.thread = profile_intern_thread(profile,
						&(struct profile_thread){7, 7, "shop", "<b>"}),
		.stack = profile_intern_stack(profile, &location, 1, STACK_WHOLE),
		.weight = 1,
		.socket = facts.event == EVENT_SOCKET ? &call : NULL,
	};
	for (size_t i = 0; i < events; i++)
		profile_add_event(profile, &event);
	return profile;
}

struct request {
	struct profile *profile, *baseline; /* render() frees them */
	struct shape shape;
	struct report_options options;
};

static char *render(format_writer *write, struct request request)
{
	struct view *view = NULL, *baseline = NULL;
	assert_ok(view_new(request.profile, &request.shape, &view));
	if (request.baseline)
		assert_ok(view_new(request.baseline, &request.shape, &baseline));
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	assert_ok(write(out, &(struct rendering){view, baseline, &request.options}));
	fclose(out);
	view_free(view);
	profile_free(request.profile);
	if (baseline) {
		view_free(baseline);
		profile_free(request.baseline);
	}
	return text;
}

static void assert_picture_has(struct request request, const char *part)
{
	AUTO_FREE char *picture = render(svg_write, request);
	if (!strstr(picture, part))
		fail_msg("'%s' is not in %s", part, picture);
}

TEST(amounts_are_in_the_unit_of_the_event_and_value)
{
	static const struct {
		enum event_kind event;
		enum value_kind value;
		const char *quantity, *amount;
	} cases[] = {
		{EVENT_CPU, VALUE_DEFAULT, "CPU time", "15.0 s in 1,500 samples"},
		{EVENT_WALL, VALUE_TIME, "Wall time", "15.0 s"},
		{EVENT_SOCKET, VALUE_DEFAULT, "Time in socket calls", "3.00 s"},
		{EVENT_SOCKET, VALUE_COUNT, "Socket calls", "1,500 calls"},
		{EVENT_SOCKET, VALUE_BYTES, "Socket traffic", "750.0 KiB"},
	};
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		const struct run_facts facts = {
			.event = cases[i].event,
			.period_ns = cases[i].event == EVENT_SOCKET ? 0 : 10000000,
		};
		AUTO_FREE char *fact = alloc_printf(">%s </tspan><tspan class=\"value\">%s<",
						    cases[i].quantity, cases[i].amount);
		assert_picture_has((struct request){make_profile(facts, 1500),
						    .shape = {.value = cases[i].value}},
				   fact);
	}
}

TEST(an_absolute_difference_compares_milliseconds_per_run_across_rates)
{
	const struct request request = {
		.profile = make_profile((struct run_facts){.period_ns = 2000000, .runs = 2}, 150),
		.baseline = make_profile((struct run_facts){.period_ns = 10000000, .runs = 1}, 10),
		.options = {.absolute = true},
	};
	assert_picture_has(request, "work (100.0 ms → 150.0 ms, +50.0 ms)");
}

TEST(a_difference_keeps_what_vanished)
{
	assert_picture_has(
		(struct request){load_folded("p;kept 7\n"), load_folded("p;gone 1\np;kept 3\n")},
		"gone (25.0% → 0.0%, -25.0 points)");
}

TEST(a_name_that_does_not_fit_loses_its_qualifiers_first)
{
	assert_picture_has((struct request){load_folded("p;java.util.HashMap.get 8\np;rest 92\n")},
			   ">HashMap.get</text>");
}

TEST(an_empty_picture_says_so)
{
	assert_picture_has((struct request){make_profile((struct run_facts){0}, 0)}, "is empty");
}

TEST(a_picture_says_when_it_is_too_deep_to_draw)
{
	AUTO_BUFFER struct buffer folded = {0};
	for (int i = 0; i < 5000; i++)
		buffer_add_string(&folded, "f;");
	buffer_add_string(&folded, "leaf 1\n");
	assert_picture_has((struct request){load_folded(buffer_string(&folded))}, "not drawn");
}

TEST(the_page_holds_notes_and_losses_but_no_markup_from_the_profile)
{
	struct profile *profile = make_profile((struct run_facts){.samples_lost = 12}, 1);
	struct notes notes = {0};
	notes_add(&notes, "install <b>symbols");
	profile_add_notes(profile, &notes);
	notes_free(&notes);
	AUTO_FREE char *page =
		render(html_write, (struct request){profile, .options = {.title = "<b>\xff\n"}});
	assert_non_null(strstr(page, "install \\u003cb\\u003esymbols"));
	assert_non_null(strstr(page, "\"Lost\",\"warning\":true,\"value\":\"12 samples\""));
	assert_non_null(strstr(page, "<h1>&lt;b&gt;\xef\xbf\xbd </h1>"));
	assert_null(strstr(page, "<b>"));
}

/* The names sort differently as lines of a folded file ("f.g" before "f;g") than as frames. */
static struct profile *random_profile(uint64_t *seed)
{
	static const char *const names[] = {"f", "f.g", "f g", "g"};
	AUTO_BUFFER struct buffer folded = {0};
	for (int stack = 0; stack < 40; stack++) {
		buffer_add_string(&folded, "p");
		for (uint64_t depth = random_below(seed, 5); depth; depth--)
			buffer_printf(&folded, ";%s",
				      names[random_below(seed, ARRAY_LENGTH(names))]);
		buffer_printf(&folded, " %d\n", 1 + (int)random_below(seed, 9));
	}
	return load_folded(buffer_string(&folded));
}

static double weight_with_prefix(const struct view *view, const struct box *const *path,
				 size_t rows)
{
	double weight = 0;
	for (size_t i = 0; i < view->stacks.count; i++) {
		const struct view_stack *stack = &view->stacks.items[i];
		size_t depth = 0;
		while (depth < rows && depth < stack->count &&
		       &view->frames.items[stack->frames[depth]] == path[depth + 1]->frame)
			depth++;
		weight += depth == rows ? stack->weight : 0;
	}
	return weight;
}

TEST(a_box_has_the_weight_of_its_path_and_lies_on_its_parent)
{
	for (uint64_t round = 0, seed = 1; round < 50; round++) {
		struct profile *profile = random_profile(&seed);
		struct view *view = NULL;
		assert_ok(view_new(profile, &(struct shape){0}, &view));
		struct graph graph =
			graph_of(&(struct rendering){view, NULL, &(struct report_options){0}});
		struct boxes boxes = boxes_lay_out(&graph, 0, 10);
		const struct box *path[10] = {0};
		vector_foreach (box, &boxes.all) {
			const struct box *before = path[box->row];
			const struct box *parent = box->row ? path[box->row - 1] : box;
			path[box->row] = box;
			const double weight = weight_with_prefix(view, path, box->row);
			assert_true(fabs(box->width - weight / view->total) < 1e-9);
			assert_true(!before || before->left + before->width <= box->left + 1e-9);
			assert_true(box->left >= parent->left);
			assert_true(box->left + box->width <= parent->left + parent->width + 1e-9);
		}
		vector_free(&boxes.all);
		graph_free(&graph);
		view_free(view);
		profile_free(profile);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amounts_are_in_the_unit_of_the_event_and_value),
		cmocka_unit_test(an_absolute_difference_compares_milliseconds_per_run_across_rates),
		cmocka_unit_test(a_difference_keeps_what_vanished),
		cmocka_unit_test(a_name_that_does_not_fit_loses_its_qualifiers_first),
		cmocka_unit_test(an_empty_picture_says_so),
		cmocka_unit_test(a_picture_says_when_it_is_too_deep_to_draw),
		cmocka_unit_test(the_page_holds_notes_and_losses_but_no_markup_from_the_profile),
		cmocka_unit_test(a_box_has_the_weight_of_its_path_and_lies_on_its_parent),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
