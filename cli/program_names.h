/*
 * The names by which people know a process: its own, its executable's, a JVM's main class or jar,
 * and an interpreter's script or module.
 */
#pragma once

#include "base/error.h"
#include "trace/process_list.h"

/* Adds the names to `names`, which the caller frees. */
struct program_names VECTOR_OF(char *);
void program_names_of(const struct process_entry *process, struct program_names *names);
void program_names_free(struct program_names *names);

/* The processes that go by `name`, never prof or what it was started through; at least one. */
MUST_CHECK struct error *program_names_find(const char *name, struct process_list *matches);
