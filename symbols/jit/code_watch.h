/*
 * Notices when generated code is replaced. An entry that is written late, at worst as the process
 * exits, names the code that is there at that time, and a sample may have that name only if the
 * code has stayed the same in between. So the watch keeps a copy of each block of code that had a
 * sample, compares it again from time to time, and lists the changes.
 *
 * A block's *epoch* at some time is the number of changes that had been seen by then. The front
 * lags, so what was there well before the first copy is unknown: that is epoch 0.
 */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "symbols/jit/code_index.h"

/* The zero value, with `read` set, is empty. */
struct code_watch {
	bool (*read)(const void *context, uint64_t address, void *bytes, size_t size);
	const void *context;
	bool ignores_patches; /* for a runtime that rewrites a few bytes of live code */
	struct map blocks;    /* by address */
	VECTOR(struct code_block *) awaiting;
	size_t next_awaiting;
};

/* Compares the block around `address` now. `surely_changed` counts if it cannot be read. */
void code_watch_check(struct code_watch *watch, uint64_t address, bool surely_changed,
		      uint64_t now_ns);

/* Has code_watch_sweep() compare that block from now on: a sample in it awaits its name. */
void code_watch_await(struct code_watch *watch, uint64_t address);

/* Compares a bounded number of those blocks, each in its turn. */
void code_watch_sweep(struct code_watch *watch, uint64_t now_ns);

uint32_t code_watch_epoch(const struct code_watch *watch, uint64_t address, uint64_t time_ns);

/* Whether the entry's code was replaced, by that epoch, after the entry had been written. */
bool code_watch_outdates(const struct code_watch *watch, uint64_t address, uint32_t epoch,
			 const struct code_entry *entry);

enum code_continuity { CODE_STAYED, CODE_CHANGED, CODE_UNSEEN };

/* What became of the code of a sample in that epoch until a later entry was written for it. */
enum code_continuity code_watch_until(const struct code_watch *watch, uint64_t address,
				      uint32_t epoch, uint64_t sample_ns,
				      const struct code_entry *entry);

void code_watch_free(struct code_watch *watch);
