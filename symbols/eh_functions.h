/*
 * Where functions begin and end, according to .eh_frame, which even a stripped file has. The
 * table in .eh_frame_hdr is searched in place; a file without one is indexed once.
 */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/ranges.h"

struct eh_functions {
	const struct elf_file *file;
	uint64_t header_address;
	struct reader table;
	struct ranges scanned;
};

void eh_functions_init(struct eh_functions *functions, const struct elf_file *file);
void eh_functions_free(struct eh_functions *functions);

bool eh_functions_find(const struct eh_functions *functions, uint64_t address,
		       struct range *function);

/* The first start of a function after `address`, or UINT64_MAX. */
uint64_t eh_functions_next_start(const struct eh_functions *functions, uint64_t address);
