/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The totals of cgroups, for readers that hold gpuio_lock. These fill in a record
 * that was reset, pause, and give 0 or -ENOMEM.
 */
#ifndef GPUIO_CGROUP_TOTALS_H
#define GPUIO_CGROUP_TOTALS_H

#include "query/record.h"

int gpuio_cgroup_read(u64 id, enum gpuio_acct_share share, struct gpuio_record *record);

/* Whether it is in the viewer's cgroup namespace. */
bool gpuio_cgroup_is_in_view(struct gpuio_cgroup *cgroup, const struct gpuio_viewer *viewer);

/* Only its path, if it is. */
int gpuio_cgroup_read_path(u64 id, struct gpuio_record *record);

/* One step of a dump, parents first. It gives -ENOENT at the end, and -ESRCH to be called again. */
int gpuio_cgroup_read_next(struct gpuio_cursor *cursor, enum gpuio_acct_share share,
			   struct gpuio_record *record);

#endif /* GPUIO_CGROUP_TOTALS_H */
