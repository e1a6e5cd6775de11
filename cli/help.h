/* --help and --version, from the tables of commands, options and formats. */
#pragma once

#include "cli/commands.h"

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const struct command *command);
void help_write_version(FILE *out);
