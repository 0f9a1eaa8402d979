/* SPDX-License-Identifier: GPL-2.0 */
/* What a cgroup's path says of the Slurm job, the container and the pod that it is in. */
#ifndef GPUIO_IDENTITY_H
#define GPUIO_IDENTITY_H

#include <stdbool.h>
#include <sys/types.h>

/* Room for a name in Kubernetes. */
#define NAME_SIZE	256
#define SHORT_ID	12

#define CONTAINERD_TASKS "/run/containerd/io.containerd.runtime.v2.task"

/**
 * struct path_id - An ID that a path holds
 * @text: or ""
 * @end: the length of the path of the cgroup that bears it
 */
struct path_id {
	char text[80];
	size_t end;
};

/**
 * struct identity - Where a cgroup belongs. What does not apply, or is not known, is "".
 * @job: its number or, from Slurm 26.05 on, its SLUID
 * @step: "0", "batch", "extern", "interactive", or "0+1" for a part of a heterogeneous one
 * @container: its ID
 * @pod: its UID
 * @runtime: "podman", "docker", "containerd" or "cri-o"
 * @slice_user: the user in whose part of user.slice it is, and who chose these IDs; or -1
 * @container_name: from container_name(); any bytes
 * @pod_name: likewise
 * @pod_namespace: likewise
 */
struct identity {
	struct path_id job;
	struct path_id step;
	struct path_id container;
	struct path_id pod;
	const char *runtime;
	long slice_user;
	char container_name[NAME_SIZE];
	char pod_name[NAME_SIZE];
	char pod_namespace[NAME_SIZE];
};

/* Fill in all but the names. */
void identity_of_path(const char *path, struct identity *identity);

static inline bool is_sluid(const char *job)
{
	return *job == 's';
}

#endif
