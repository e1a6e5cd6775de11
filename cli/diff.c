#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/shaped_profile.h"

struct error *diff_command(const struct options *options, int *status)
{
	CLEANUP(outputs_free) struct outputs outputs;
	TRY(command_usage_error(outputs_choose(options, &outputs), status));
	AUTO_SHAPED_PROFILE struct shaped_profile old;
	TRY(shaped_profile_load(options, &options->operands.items[0], 1, &old));
	AUTO_SHAPED_PROFILE struct shaped_profile new;
	TRY(shaped_profile_load(options, &options->operands.items[1], 1, &new));
	const struct rendering rendering = {new.view, old.view, &options->report};
	return outputs_write(&outputs, &rendering);
}
