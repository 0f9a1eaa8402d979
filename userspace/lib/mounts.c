// SPDX-License-Identifier: MIT
#include <libmount.h>
#include <stdio.h>
#include <string.h>

#include "mounts.h"

#define MAX_TYPE_LENGTH	15

/* The table may add a subtype, as in "fuse.sshfs", and the module cuts a long name. */
bool gpuio_is_of_type(const char *listed, const char *type)
{
	size_t length = strlen(type);

	return !length || (!strncmp(listed, type, length) &&
			   (!listed[length] || listed[length] == '.' || length == MAX_TYPE_LENGTH));
}

bool gpuio_find_mount(dev_t device, const char *type, char *point, char *source)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_fs *mount = table ? mnt_table_find_devno(table, device, MNT_ITER_FORWARD) :
					  NULL;
	bool found = mount && gpuio_is_of_type(mnt_fs_get_fstype(mount), type);

	if (found)
		snprintf(point, PATH_MAX, "%s", mnt_fs_get_target(mount));
	if (found && source)
		snprintf(source, PATH_MAX, "%s", mnt_fs_get_source(mount) ?: "");
	mnt_unref_table(table);
	return found;
}
