/* The pieces that every JSON output is made of. */
#pragma once

#include <stdio.h>

/* In quotes. Whatever bytes `text` holds, the result is valid and printable. */
void json_put_string(FILE *out, const char *text);

/* Each writes `, "key": value`, so an object's first member is written by hand. */
void json_put_string_member(FILE *out, const char *key, const char *text);
void json_put_number_member(FILE *out, const char *key, double number);
void json_put_integer_member(FILE *out, const char *key, unsigned long long number);
