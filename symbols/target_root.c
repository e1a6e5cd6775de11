#include "symbols/target_root.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

struct target_root *target_root_new(int fd)
{
	struct target_root root = {.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .references = 1};
	if (root.fd < 0)
		return NULL;
	AUTO_FREE char *link = alloc_printf("/proc/self/fd/%d", root.fd);
	char path[PATH_MAX];
	const ssize_t length = readlink(link, path, sizeof path);
	root.path = length > 1 ? alloc_substring(path, (size_t)length) : alloc_string("");
	return alloc_copy(&root, sizeof root);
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
	free(root->path);
	free(root);
}

const char *target_root_inner_path(const struct target_root *root, const char *path)
{
	const bool is_inside =
		root && text_starts_with(path, root->path) && path[strlen(root->path)] == '/';
	return is_inside ? path + strlen(root->path) : path;
}

static bool is_ours(const struct target_root *root)
{
	struct stat theirs;
	struct stat ours;
	return !fstat(root->fd, &theirs) && !stat("/", &ours) && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
}

static bool exists_without_links(const char *path)
{
	for (size_t length = 0; path[length];) {
		length += 1 + strcspn(path + length + 1, "/");
		AUTO_FREE char *start = alloc_substring(path, length);
		struct stat status;
		if (length >= PATH_MAX || lstat(start, &status) || S_ISLNK(status.st_mode))
			return false;
	}
	return true;
}

bool target_root_allows_outside(const struct target_root *root, const char *path)
{
	return !root || is_ours(root) || exists_without_links(path);
}
