/* SPDX-License-Identifier: GPL-2.0 */
/* When cgroups were made, which the kernel does not keep. Nothing here sleeps. */
#ifndef GPUIO_BIRTHS_H
#define GPUIO_BIRTHS_H

#include <linux/types.h>

/*
 * Return: the time, for a recent cgroup. For another it is an earlier time, but none before
 * a common gap that had ended by then.
 */
u64 gpuio_cgroup_birth(u64 id);

bool gpuio_cgroup_is_older_than_module(u64 id);

int gpuio_births_init(void);
void gpuio_births_exit(void);

#endif /* GPUIO_BIRTHS_H */
