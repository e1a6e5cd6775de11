/* A process's root directory, kept open by the modules that may need to look for files in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct target_root {
	int fd;
	char *path; /* as prof sees it; "" unless the process is in a chroot */
	uint32_t references;
};

/* Duplicates `fd`. Returns NULL if that is not open; the other functions accept NULL. */
struct target_root *target_root_new(int fd);
struct target_root *target_root_retain(struct target_root *root);
void target_root_release(struct target_root *root);

/*
 * The kernel names a mapped file from prof's root if it can be reached from there, which is so in
 * a chroot. Returns the path from the process's own root: `path` itself, or its tail.
 */
const char *target_root_inner_path(const struct target_root *root, const char *path);

/*
 * Whether prof may look in its own root for a path that the process chose. One with another root
 * may share a directory with prof's, and a symlink there would lead out, so none is accepted.
 */
bool target_root_allows_outside(const struct target_root *root, const char *path);
