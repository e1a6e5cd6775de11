#include "cli/help.h"

enum { HELP_COLUMN = 32 };

void help_write_overview(FILE *out)
{
	fputs("usage: prof COMMAND [OPTION...] [ARGUMENT...]\n\n"
	      "Shows where a program spends its time, from outside the program.\n\nCommands:\n",
	      out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-10s%s\n", command->name, command->purpose);
	fputs("\nExamples:\n"
	      "  prof record -- make -j4       writes prof.html, prof.folded and prof.data\n"
	      "  prof attach -d 30 nginx       the same, for 30 s of a running service\n"
	      "  prof dump 4242                shows why a process hangs\n\n"
	      "'prof COMMAND --help' lists a command's options; --version lists the libraries.\n",
	      out);
}

static void write_option(FILE *out, const struct option_spec *spec)
{
	int column = spec->letter ? fprintf(out, "  -%c, --%s", spec->letter, spec->name)
				  : fprintf(out, "      --%s", spec->name);
	if (spec->value)
		column += fprintf(out, " %s", spec->value);
	fprintf(out, "%*s  %s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "", spec->help);
}

static void write_formats(FILE *out, const struct command *command)
{
	fputs("\nFormats:\n", out);
	for (const struct format *format = formats; format->name; format++) {
		if (command->id == COMMAND_DIFF && !format->write_diff)
			continue;
		fprintf(out, "  %-12s", format->name);
		for (size_t i = 0; i < ARRAY_LENGTH(format->extensions); i++)
			if (format->extensions[i])
				fprintf(out, " %s", format->extensions[i]);
		fputc('\n', out);
	}
}

void help_write_command(FILE *out, const struct command *command)
{
	fprintf(out, "usage: prof %s [OPTION...] %s\n\nprof %s: %s\n", command->name,
		command->operands, command->name, command->purpose);
	for (const struct option_group *group = option_groups; group->title; group++) {
		size_t written = 0;
		for (const struct option_spec *spec = group->options; spec->name; spec++) {
			if (!(spec->commands & command->id))
				continue;
			if (!written++)
				fprintf(out, "\n%s:\n", group->title);
			write_option(out, spec);
		}
	}
	if (command->id & (COMMAND_RECORD | COMMAND_ATTACH | COMMAND_REPORT | COMMAND_DIFF))
		write_formats(out, command);
}

void help_write_version(FILE *out)
{
	fputs("prof " PACKAGE_VERSION "\n"
	      "optional libraries built in:" LIBRARIES_BUILT_IN "\n"
	      "optional libraries left out:" LIBRARIES_LEFT_OUT "\n",
	      out);
}
