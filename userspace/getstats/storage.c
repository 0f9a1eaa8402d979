// SPDX-License-Identifier: GPL-2.0
/* --storage, and the counting of reads from the page cache, which is done only on request. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "check/machine.h"
#include "collect.h"
#include "probes.h"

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
	const struct options *options = view->options;
	int status = options->storage ? find_device(options->storage, &view->storage) : STATUS_FINE;

	/* If that fails, the report says that they were not counted. */
	if (!status && (options->mode == MODE_LAUNCH || options->wait ||
			(options->storage && view->rates)))
		gpuio_cache_add(view->conn);
	return status;
}

static enum counted counted(const struct report *report, int path, uint64_t since, uint64_t time)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.path = path;
	if (since)
		return since <= time ? COUNTED_ALWAYS : COUNTED_PARTLY;
	return gpuio_sum(report->rows.bypass, &filter).bytes ? COUNTED_PARTLY : COUNTED_NEVER;
}

void view_rate_bypass(const struct view *view, struct report *report, uint64_t time)
{
	report->bypass = counted(report, GPUIO_ACCT_PATH_BYPASS, view->status->bypass_since, time);
	report->cache = counted(report, GPUIO_ACCT_PATH_CACHE, view->status->cache_since, time);
}
