/* Finds the files that hold a module's symbols and debug information. */
#pragma once

#include "symbols/elf_file.h"

/* A process's root directory, kept open by the modules that may need to look there. */
struct target_root {
	int fd;
	uint32_t references;
};

/* Duplicates `fd`. Returns NULL if it is not open; the other two functions accept that. */
struct target_root *target_root_new(int fd);
struct target_root *target_root_retain(struct target_root *root);
void target_root_release(struct target_root *root);
