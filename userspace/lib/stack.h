/* SPDX-License-Identifier: MIT */
/* The devices under a block device, as sysfs has them. It is not exported. */
#ifndef GPUIO_STACK_H
#define GPUIO_STACK_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/**
 * struct gpuio_member - One device of a stack
 * @path: in /sys/devices; for a partition, its disk's
 * @is_controller: it is no block device, but a controller of the NVMe multipath drive before it
 * @is_end: nothing is below it
 */
struct gpuio_member {
	const char *path;
	bool is_controller;
	bool is_end;
};

/* A device's own directory in /sys/devices. */
bool gpuio_block_path(dev_t device, char path[PATH_MAX]);

/* Call @fn for a device and then, depth first, for all below it. */
void gpuio_walk_stack(dev_t device, void (*fn)(const struct gpuio_member *member, void *arg),
		      void *arg);

#endif
