#include "report/viewer/markup.h"

#include <string.h>

void markup_write_text(FILE *out, const char *text, size_t size)
{
	static const char *const entities[256] = {
		['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;",
	};
	for (size_t i = 0; i < size; i++) {
		const char *entity = entities[(unsigned char)text[i]];
		if (entity) {
			fputs(entity, out);
		} else if (size - i >= 3 && (memcmp(text + i, "\xef\xbf\xbe", 3) == 0 ||
					     memcmp(text + i, "\xef\xbf\xbf", 3) == 0)) {
			/* U+FFFE and U+FFFF are valid UTF-8, but XML forbids them. */
			fputs("\xef\xbf\xbd", out);
			i += 2;
		} else {
			fputc(text[i], out);
		}
	}
}
