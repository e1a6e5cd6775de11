/* `prof record` and `prof attach`, which differ only in where their processes come from. */
#include "cli/closing_summary.h"
#include "cli/commands.h"

static struct error *check_periods(const struct options *options, const struct outputs *outputs)
{
	if (options->every_ns && !options->push_url && !outputs->count)
		return error_with_remedy(error_new("--every: nothing to write"),
					 "name the files, as in -o 'prof-%%t.html'");
	return push_check(options);
}

static struct error *run_profile(const struct options *options, const struct targets *targets,
				 const struct outputs *outputs, int *status)
{
	CLEANUP(publisher_free) struct publisher publisher;
	TRY(publisher_init(&publisher, options, outputs));
	const struct session_setup setup = {
		.options = options,
		.targets = targets,
		.outputs = outputs,
		.period_ns = options->every_ns,
		.show_progress = !options->quiet,
		.consume = publisher_consume,
		.context = &publisher,
	};
	CLEANUP(session_free) struct session session;
	TRY(session_start(&session, &setup, status));
	struct error *error = session_sample(&session);
	error = error_first(error, publisher_finish(&publisher));
	if (!options->quiet)
		closing_summary_write(stderr, &session, &publisher, !error);
	int command_status = EXIT_OK;
	error = error_first(error, session_await_command(&session, &command_status));
	if (!error)
		*status = command_status;
	return error;
}

struct error *record_command(const struct options *options, int *status)
{
	CLEANUP(outputs_free) struct outputs outputs;
	TRY(command_usage_error(outputs_choose(options, &outputs), status));
	TRY(command_usage_error(check_periods(options, &outputs), status));
	CLEANUP(targets_free) struct targets targets = {0};
	if (!options->command)
		TRY(targets_find(options, TARGETS_ALL_MATCHES, &targets));
	return run_profile(options, &targets, &outputs, status);
}
