// SPDX-License-Identifier: GPL-2.0
/* The labels that say whose a cgroup is. */
#include <inttypes.h>
#include <stdio.h>

#include "discover/containers.h"
#include "series.h"

char *cgroup_labels(const struct gpuio_record *cgroup, bool *final)
{
	struct identity it;
	char id[24];

	identity_of_path(cgroup->cgroup_path, &it);
	*final = container_name(&it) || !*it.container.text;
	/* A removed cgroup and its successor can have one path. */
	snprintf(id, sizeof(id), "%" PRIu64, cgroup->cgroup_id);
	return labels("", "cgroup", cgroup->cgroup_path, "cgroup_id", id, "slurm_job", it.job.text,
		      "pod_uid", it.pod.text, "pod_namespace", it.pod_namespace,
		      "pod_name", it.pod_name, "container_id", it.container.text,
		      "container_name", it.container_name, NULL);
}
