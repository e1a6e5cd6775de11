/*
 * libunwind as a stepper. It gets its registers and stack from the snapshot, and its CFI from the
 * modules that are open already, so it works when the target has moved on or is gone. Where there
 * is no CFI it would guess without saying so, and is not asked.
 */
#pragma once

#include "unwind/site.h"

struct libunwind;

struct libunwind *libunwind_new(void);
void libunwind_free(struct libunwind *libunwind);

enum step_result libunwind_step(struct libunwind *libunwind, const struct walk *walk,
				const struct place *place, struct registers *caller);
