// SPDX-License-Identifier: GPL-2.0
/* --storage: the device that a report is narrowed to. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "check/machine.h"
#include "view.h"

/* The mount table has the number that the module knows. On btrfs, stat() gives another. */
static int find_device(const char *path, uint32_t *device)
{
	const struct mount *mount;
	struct statx status;

	if (statx(AT_FDCWD, path, 0, STATX_MODE | STATX_MNT_ID, &status))
		return complain(errno == EACCES ? STATUS_NOT_PERMITTED : STATUS_OTHER,
				"--storage %s: %s", path, strerror(errno));
	if (S_ISBLK(status.stx_mode)) {
		*device = makedev(status.stx_rdev_major, status.stx_rdev_minor);
		return STATUS_FINE;
	}
	mount = mounts_find_id(machine_mounts(), status.stx_mnt_id);
	if (mount && !strcmp(mount->type, "overlay"))
		return complain(STATUS_USAGE,
				"--storage %s: that is an overlay; name the filesystem below it",
				path);
	*device = mount ? mount->device : makedev(status.stx_dev_major, status.stx_dev_minor);
	return STATUS_FINE;
}

int view_find_storage(struct view *view)
{
	const char *path = view->options->storage;

	return path ? find_device(path, &view->storage) : STATUS_FINE;
}
