/* SPDX-License-Identifier: GPL-2.0 */
/* The devices under a file. */
#ifndef GPUIO_VOLUME_H
#define GPUIO_VOLUME_H

#include <stdbool.h>
#include <sys/types.h>

enum layer_kind {
	LAYER_OTHER,
	LAYER_NVME,
	LAYER_MAPPER,
	LAYER_RAID,
	LAYER_LOOP,
};

/**
 * struct layer - A block device
 * @kind: what it is
 * @device: its number; of a partition, the disk's
 * @name: likewise, as in "nvme0n1"
 * @detail: NVMe's transport, md's level, or what made a mapped device, as in "LVM"
 * @multipath: it is NVMe's native multipath
 * @path: in /sys/devices
 */
struct layer {
	enum layer_kind kind;
	dev_t device;
	char name[40];
	char detail[32];
	bool multipath;
	char path[256];
};

#define MAX_LAYERS	64

/* @layers begin at the top. There are none for a filesystem that has no block device. */
struct stack {
	char name[40];
	size_t count;
	struct layer layers[MAX_LAYERS];
};

/* Valid until the next call. */
const struct stack *stack_of(dev_t device);

/* The topmost layer of a kind, or NULL. */
const struct layer *stack_find(const struct stack *stack, enum layer_kind kind);

static inline const struct layer *stack_end(const struct stack *stack)
{
	return stack->layers + stack->count;
}

#endif
