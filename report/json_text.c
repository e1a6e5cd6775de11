#include "report/json_text.h"

#include <math.h>

#include "base/text.h"
#include "profile/units.h"

void json_put_string(FILE *out, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);
	putc('"', out);
	for (const char *rest = printable; *rest;) {
		const size_t plain = strcspn(rest, "\"\\");
		fwrite(rest, 1, plain, out);
		rest += plain;
		if (*rest)
			fprintf(out, "\\%c", *rest++);
	}
	putc('"', out);
}

void json_put_string_member(FILE *out, const char *key, const char *text)
{
	fprintf(out, ", \"%s\": ", key);
	json_put_string(out, text);
}

void json_put_number_member(FILE *out, const char *key, double number)
{
	fprintf(out, ", \"%s\": %s", key, isfinite(number) ? units_number(number).text : "null");
}

void json_put_integer_member(FILE *out, const char *key, unsigned long long number)
{
	fprintf(out, ", \"%s\": %llu", key, number);
}
