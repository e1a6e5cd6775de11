/*
 * Machine code, by its address in the process. A module's code comes from its file. Any other
 * code comes from the process, a page at a time, and a page is read again for each snapshot that
 * is newer than the copy, since a JIT may have put something else there.
 */
#pragma once

#include "base/map.h"
#include "symbols/jit/jit.h"

struct code_pages {
	struct space *space;
	struct jit *jit;
	struct map by_number;
	uint64_t snapshot_ns;
};

/* Begins a walk. Copies that are older than its snapshot will be renewed when they are used. */
void code_pages_begin(struct code_pages *pages, uint64_t snapshot_ns);
void code_pages_free(struct code_pages *pages);

struct code {
	struct module *module; /* NULL for generated code */
	uint64_t bias;
	struct code_pages *pages;
};

/* Returns how many bytes it got. Once the process is gone, the last copies stand in. */
size_t code_read(const struct code *code, uint64_t address, uint8_t *bytes, size_t size);

/* The `size` bytes that end at `address`, with zeros for those that cannot be read. */
void code_read_before(const struct code *code, uint64_t address, uint8_t *bytes, size_t size);

/* Of the bytes on both sides of `address`. */
uint64_t code_hash_around(const struct code *code, uint64_t address);

/* Whether the bytes at `address` were read from the process after the snapshot was taken. */
bool code_is_current(const struct code *code, uint64_t address);

/* Whether it is generated code that could never be read, as after its process has ended. */
bool code_is_lost(const struct code *code, uint64_t address);

/* The bounds of the function or fragment around `address`, if anything tells them. */
bool code_function_at(const struct code *code, uint64_t address, struct range *function);

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

/* The call that ends at `address`. For CALL_DIRECT it sets `*target`. */
enum call_kind code_call_before(const struct code *code, uint64_t address, uint64_t *target);
