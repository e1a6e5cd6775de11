#include "report/format.h"

#include <strings.h>

#include "report/flame.h"
#include "report/writers.h"

const struct format formats[] = {
	{"folded", {".folded"}, folded_write, folded_write_diff},
	{"flat", {".txt"}, flat_write, flat_write_diff},
	{"tree", {NULL}, tree_write, NULL},
	{"json", {".json"}, json_write, json_write_diff},
	{"jsonl", {".jsonl"}, jsonl_write, NULL},
	{"pprof", {".pb.gz", ".pprof"}, pprof_write, NULL},
	{"speedscope", {".speedscope.json"}, speedscope_write, NULL},
	{"perf", {".perf"}, perf_script_write, NULL},
	{"data", {".data"}, data_write, NULL},
	{"html", {".html", ".htm"}, html_write, html_write},
	{"svg", {".svg"}, svg_write, svg_write},
	{NULL},
};

const char *format_subject(const struct rendering *rendering)
{
	const struct run_facts *facts = rendering->view->facts;
	if (rendering->options->title)
		return rendering->options->title;
	return facts->title ? facts->title : facts->command;
}

const struct format *format_by_name(const char *name)
{
	for (const struct format *format = formats; format->name; format++)
		if (!strcmp(format->name, name))
			return format;
	return NULL;
}

/* The longest extension wins: ".speedscope.json" over ".json". */
const struct format *format_by_extension(const char *path)
{
	const size_t path_length = strlen(path);
	const struct format *best = NULL;
	size_t best_length = 0;
	for (const struct format *format = formats; format->name; format++) {
		for (size_t i = 0; i < ARRAY_LENGTH(format->extensions) && format->extensions[i];
		     i++) {
			const size_t length = strlen(format->extensions[i]);
			if (length > best_length && length <= path_length &&
			    !strcasecmp(path + path_length - length, format->extensions[i])) {
				best = format;
				best_length = length;
			}
		}
	}
	return best;
}
