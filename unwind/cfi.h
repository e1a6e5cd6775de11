/*
 * Call frame information, from .eh_frame or .debug_frame, decoded by libdw. Nearly every row fits
 * a `struct rule`. The rest (PLT stubs, realigned frames, vfork) keep libdw's row, and its
 * expressions are evaluated at each step.
 */
#pragma once

#include "unwind/expression.h"
#include "unwind/rule.h"

/* For RULE_COMPLEX it also sets `*row`, which the caller frees. */
struct rule cfi_find_rule(struct module *module, uint64_t address, Dwarf_Frame **row);

enum expression_result cfi_apply_row(Dwarf_Frame *row, const struct snapshot *snapshot,
				     const struct registers *frame, struct registers *caller);
