// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/tool.h"
#include "public.h"

/* The kernel's PROC_PID_INIT_INO. */
#define HOST_PID_NAMESPACE	0xeffffffc
#define LISTABLE		0055

/* Our own root may be a container's, or have parts hidden by systemd. */
static int open_host_root(void)
{
	struct stat space;

	if (stat("/proc/self/ns/pid", &space) || space.st_ino != HOST_PID_NAMESPACE)
		return -1;
	return open("/proc/1/root", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* An access control list can shut out anybody. */
static bool all_may_list(int directory)
{
	struct stat status;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", directory);
	return !fstat(directory, &status) && S_ISDIR(status.st_mode) &&
	       (status.st_mode & LISTABLE) == LISTABLE &&
	       getxattr(link, "system.posix_acl_access", NULL, 0) < 0 &&
	       (errno == ENODATA || errno == EOPNOTSUPP);
}

bool path_is_public(const char *path, const struct stat *file)
{
	int at = *path == '/' ? open_host_root() : -1;
	char names[PATH_MAX], *rest = names;
	struct stat found;
	const char *name;
	bool same;

	snprintf(names, sizeof(names), "%s", path);
	while (at >= 0 && (name = strtok_r(rest, "/", &rest))) {
		int next = all_may_list(at) ?
			   openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;

		close(at);
		at = next;
	}
	if (at < 0)
		return false;
	same = !fstat(at, &found) && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
	close(at);
	return same;
}
