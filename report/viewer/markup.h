/* Text inside HTML and XML. */
#pragma once

#include <stdio.h>

/* Writes `size` bytes of printable UTF-8 so that they stay text, in an element or an attribute. */
void markup_write_text(FILE *out, const char *text, size_t size);
