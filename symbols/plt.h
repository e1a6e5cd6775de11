/* Names the stubs through which a module calls other modules. They have no symbols of their own. */
#pragma once

#include "base/buffer.h"
#include "symbols/symbol_table.h"

bool plt_contains(const struct elf_file *file, uint64_t address);

/* Appends a name such as "memcpy@plt", if the address is in a stub whose target is known. */
bool plt_add_name(const struct elf_file *file, const struct symbol_table *symbols, uint64_t address,
		  struct buffer *out);
