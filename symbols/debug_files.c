#include "symbols/debug_files.h"

#include <fcntl.h>
#include <unistd.h>

struct target_root *target_root_new(int fd)
{
	const struct target_root root = {.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .references = 1};
	return root.fd < 0 ? NULL : alloc_copy(&root, sizeof root);
}

struct target_root *target_root_retain(struct target_root *root)
{
	if (root)
		root->references++;
	return root;
}

void target_root_release(struct target_root *root)
{
	if (!root || --root->references)
		return;
	close(root->fd);
	free(root);
}
