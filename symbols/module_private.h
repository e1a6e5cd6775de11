/* The inside of a module, for the files of symbols/ that make, index and name it. */
#pragma once

#include "base/buffer.h"
#include "symbols/debug_files.h"
#include "symbols/module.h"

/* What is made on first use. */
enum module_part {
	MODULE_BOUNDS = 1 << 0,
	MODULE_SYMBOLS = 1 << 1,
	MODULE_GO_TABLE = 1 << 2,
	MODULE_EH_FRAME = 1 << 3,
	MODULE_DEBUG_FILE = 1 << 4,
	MODULE_DWARF = 1 << 5,
};

struct module {
	uint32_t id, references;
	char *path;
	struct notes *notes;
	struct elf_file *file;
	struct target_root *root;
	void *attachment;
	void (*release_attachment)(void *);
	unsigned parts_made; /* of enum module_part */
	struct eh_functions bounds;
	struct symbol_table symbols;
	struct go_table *go_table;
	Dwarf_CFI *eh_frame;
	struct buffer name; /* of the function that was named last */
};

/* Takes over the file. `root` is that of a process which maps it, or NULL. */
struct module *module_new(struct elf_file *file, const char *path, struct target_root *root,
			  struct notes *notes);

const struct symbol_table *module_symbols(struct module *module);
