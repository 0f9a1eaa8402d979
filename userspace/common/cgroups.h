/* SPDX-License-Identifier: GPL-2.0 */
/* The live cgroups (v2). Paths are as in /proc/PID/cgroup. */
#ifndef GPUIO_CGROUPS_H
#define GPUIO_CGROUPS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Call @fn for each below @top, with its path from there. Parents come first. */
void cgroups_walk(const char *top, void (*fn)(const char *path, uint64_t id, void *arg), void *arg);

/* Returns false, and "", if the process is gone or hidden. */
bool cgroup_of_process(pid_t pid, char path[PATH_MAX]);

/* Whether the controllers, and so Slurm and the runtimes, are on version 1. */
bool cgroups_are_v1(void);

#endif
