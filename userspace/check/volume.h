/* SPDX-License-Identifier: GPL-2.0 */
/* A file's mount, and the devices under it. */
#ifndef GPUIO_VOLUME_H
#define GPUIO_VOLUME_H

#include <stdbool.h>
#include <sys/types.h>

#include "mounts.h"

struct mounts {
	char *text;
	struct mount *all;
	size_t count;
};

/* Replace what @mounts holds, which may be zeros. With NULL, only free it. */
void mounts_parse(struct mounts *mounts, const char *table);

/* The first mount of a device, or NULL. */
const struct mount *mounts_find(const struct mounts *mounts, dev_t device);

/* By the ID that statx() gives, or NULL. */
const struct mount *mounts_find_id(const struct mounts *mounts, unsigned long id);

/* Whether a list with commas has @option. One that ends in "=" matches any value. */
bool has_option(const char *options, const char *option);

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
