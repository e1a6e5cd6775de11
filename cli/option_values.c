#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "cli/options.h"

static bool parse_leading_number(const char *text, uint64_t most, uint64_t *number,
				 const char **rest)
{
	*number = 0;
	for (*rest = text; **rest >= '0' && **rest <= '9'; ++*rest) {
		*number = *number * 10 + (uint64_t)(**rest - '0');
		if (*number > most)
			return false;
	}
	return *rest != text;
}

bool option_parse_number(const char *text, uint64_t most, uint64_t *number)
{
	const char *rest;
	return parse_leading_number(text, most, number, &rest) && !*rest;
}

static struct error *store_number(const struct option_spec *spec, const char *text, uint32_t *field)
{
	uint64_t number;
	if (!option_parse_number(text, spec->most, &number) || number < spec->least)
		return error_new("expected a whole number from %" PRIu32 " to %" PRIu32,
				 spec->least, spec->most);
	*field = (uint32_t)number;
	return NULL;
}

static struct error *store_size(const struct option_spec *spec, const char *text, uint32_t *field)
{
	static const struct {
		const char *name;
		unsigned shift;
	} units[] = {{"", 0}, {"K", 10}, {"KiB", 10}, {"M", 20}, {"MiB", 20}};
	uint64_t number;
	const char *unit;
	const bool has_number = parse_leading_number(text, spec->most, &number, &unit);
	for (size_t i = 0; has_number && i < ARRAY_LENGTH(units); i++) {
		const uint64_t size = number << units[i].shift;
		if (!strcasecmp(unit, units[i].name) && size >= spec->least && size <= spec->most) {
			*field = (uint32_t)size;
			return NULL;
		}
	}
	return error_new("expected a size from %" PRIu32 "K to %" PRIu32 "M", spec->least >> 10,
			 spec->most >> 20);
}

static struct error *store_ids(const char *text, struct pid_list *ids)
{
	uint64_t id;
	while (parse_leading_number(text, INT_MAX, &id, &text) && id) {
		vector_push(ids, (pid_t)id);
		if (!*text)
			return NULL;
		if (*text++ != ',')
			break;
	}
	return error_new("expected thread ids, separated by commas");
}

static struct error *store_duration(const struct option_spec *spec, const char *text,
				    uint64_t *field)
{
	if (!clock_parse_duration(text, field))
		return error_new("expected a time such as 30, 1.5s, 500ms or 5m");
	if (*field >= spec->least)
		return NULL;
	return spec->least == 1
		       ? error_new("expected a time above zero")
		       : error_new("expected at least %s", clock_format_duration(spec->least).text);
}

static struct error *store_percent(const char *text, double *field)
{
	char *end;
	*field = strtod(text, &end);
	if (end == text || end != text + strspn(text, "0123456789.") || (*end && strcmp(end, "%")))
		return error_new("expected a percentage such as 5 or 0.5");
	return NULL;
}

static struct error *store_choice(const struct option_spec *spec, const char *text, unsigned *field)
{
	unsigned number = spec->least;
	for (const char *choice = spec->value; *choice; number++) {
		const size_t length = strcspn(choice, "|");
		if (length == strlen(text) && !strncmp(choice, text, length)) {
			*field = number;
			return NULL;
		}
		choice += length + (choice[length] == '|');
	}
	return error_new("expected one of %s", spec->value);
}

struct error *option_store(const struct option_spec *spec, const char *value,
			   struct options *options)
{
	void *field = (char *)options + spec->offset;
	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)field = true;
		break;
	case OPTION_TEXT:
		*(const char **)field = value;
		break;
	case OPTION_LIST:
		vector_push((struct string_list *)field, value);
		break;
	case OPTION_NUMBER:
		return store_number(spec, value, field);
	case OPTION_SIZE:
		return store_size(spec, value, field);
	case OPTION_IDS:
		return store_ids(value, field);
	case OPTION_DURATION:
		return store_duration(spec, value, field);
	case OPTION_PERCENT:
		return store_percent(value, field);
	case OPTION_CHOICE:
		return store_choice(spec, value, field);
	}
	return NULL;
}
