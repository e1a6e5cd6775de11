#include "profile/patterns.h"

struct error *patterns_add(struct patterns *patterns, const char *option, const char *pattern)
{
	regex_t *compiled = alloc_zeroed(1, sizeof *compiled);
	const int code = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB);
	if (!code) {
		vector_push(patterns, compiled);
		return NULL;
	}
	char reason[128];
	regerror(code, compiled, reason, sizeof reason);
	free(compiled);
	return error_with_remedy(
		error_new("%s '%s' is not a regular expression: %s", option, pattern, reason),
		"put a backslash before a literal ( [ * + or ?");
}

struct error *patterns_add_all(struct patterns *patterns, const char *option,
			       const struct string_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		TRY(patterns_add(patterns, option, list->items[i]));
	return NULL;
}

bool patterns_match(const struct patterns *patterns, const char *text)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (!regexec(patterns->items[i], text, 0, NULL, 0))
			return true;
	return false;
}

void patterns_free(struct patterns *patterns)
{
	vector_foreach (compiled, patterns) {
		regfree(*compiled);
		free(*compiled);
	}
	vector_free(patterns);
}
