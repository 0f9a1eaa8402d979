/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cgroups, live or lately removed, of a job, a container, a pod or a unit. */
#ifndef JOBS_TARGET_H
#define JOBS_TARGET_H

#include "common/tool.h"
#include "discover/identity.h"
#include "slurm.h"

/* What a name is of. A cgroup has a path or a unit. */
enum naming { BY_CGROUP, BY_JOB, BY_CONTAINER, BY_POD };

/**
 * struct target - What a name stands for. It starts out as zeros.
 * @path: of its newest cgroup, or NULL if a path was given
 * @identity: with names
 * @job: of --job
 * @ids: that cgroup, and then others that it had: a restart makes a new one, and so does each
 *       step of a job that has no other step on the node
 * @count: how many
 */
struct target {
	char *path;
	struct identity identity;
	struct slurm_job job;
	uint64_t *ids;
	size_t count;
};

/* Returns an exit status after explaining a failure, or a negative errno from libgpuio. */
int target_find(struct target *target, struct gpuio *conn, enum naming naming, const char *typed);
void target_free(struct target *target);

#endif
