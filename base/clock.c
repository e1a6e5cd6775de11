#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* In rising order. Durations are written in the first WRITTEN_UNITS of them. */
static const struct unit {
	const char *name;
	uint64_t size_ns;
} units[] = {
	{"ns", 1},	 {"us", NS_PER_US},    {"ms", NS_PER_MS},
	{"s", NS_PER_S}, {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
	{"", NS_PER_S},
};
enum { WRITTEN_UNITS = 4 };

uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return clock_ns_of(time);
}

uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

uint64_t clock_unix_ns(void)
{
	return clock_read_ns(CLOCK_REALTIME);
}

bool clock_parse_duration(const char *text, uint64_t *duration_ns)
{
	char *unit_name;
	const double number = strtod(text, &unit_name);
	if (unit_name == text || unit_name != text + strspn(text, "0123456789."))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
		const double scaled = number * (double)units[i].size_ns;
		if (!strcmp(unit_name, units[i].name) && scaled < 0x1p62) {
			*duration_ns = (uint64_t)(scaled + 0.5);
			return true;
		}
	}
	return false;
}

struct duration_text clock_format_duration(uint64_t duration_ns)
{
	const struct unit *unit = units;
	while (unit + 1 < units + WRITTEN_UNITS && duration_ns >= unit[1].size_ns)
		unit++;
	const double number = (double)duration_ns / (double)unit->size_ns;
	const int decimals = unit == units || number >= 100 ? 0 : number >= 10 ? 1 : 2;
	struct duration_text result;
	snprintf(result.text, sizeof result.text, "%.*f %s", decimals, number, unit->name);
	return result;
}
