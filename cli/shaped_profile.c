#include "cli/shaped_profile.h"

#include <errno.h>

#include "cli/commands.h"
#include "profile/load.h"

static struct error *add_file(const struct options *options, const char *path,
			      struct shaped_profile *input)
{
	CLEANUP(notes_free) struct notes warnings = {0};
	struct profile *profile;
	TRY(profile_load(path, &warnings, &profile));
	command_print_warnings(options, &warnings);
	if (!input->profile) {
		input->profile = profile;
		return NULL;
	}
	struct error *error = profile_merge(input->profile, profile);
	profile_free(profile);
	return error_wrap(error, "cannot merge %s", path);
}

struct error *shaped_profile_load(const struct options *options, const char *const *paths,
				  size_t count, struct shaped_profile *input)
{
	*input = (struct shaped_profile){0};
	struct error *error = count ? NULL : add_file(options, "prof.data", input);
	if (error && error->code == ENOENT)
		return error_with_remedy(error,
					 "name a file, or make one with prof record or attach");
	TRY(error);
	for (size_t i = 0; i < count; i++)
		TRY(add_file(options, paths[i], input));
	return view_new(input->profile, &options->shape, &input->view);
}

void shaped_profile_free(struct shaped_profile *input)
{
	if (input->view)
		view_free(input->view);
	if (input->profile)
		profile_free(input->profile);
	*input = (struct shaped_profile){0};
}
