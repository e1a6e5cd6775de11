/* Evaluates the DWARF expressions that compilers and hand-written assembly use in CFI. */
#pragma once

#include <elfutils/libdw.h>

#include "base/snapshot.h"

enum expression_result {
	EXPRESSION_DONE,
	EXPRESSION_UNSUPPORTED,
	EXPRESSION_LACKS_REGISTER,
	EXPRESSION_LACKS_MEMORY,
};

struct expression_input {
	const struct snapshot *snapshot;
	const struct registers *registers;
	uint64_t frame_address;
};

/* Branches are not supported, so it always ends. */
enum expression_result expression_evaluate(const Dwarf_Op *operations, size_t count,
					   const struct expression_input *input, uint64_t *value);
