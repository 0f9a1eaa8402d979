/* SPDX-License-Identifier: GPL-2.0 */
/* Mount tables: ours, and a job's. */
#ifndef GPUIO_MOUNT_TABLE_H
#define GPUIO_MOUNT_TABLE_H

#include <stdbool.h>
#include <sys/types.h>

/* @options are the filesystem's own. No text is NULL. */
struct mount {
	unsigned long id;
	dev_t device;
	const char *point;
	const char *type;
	const char *options;
};

struct mounts {
	struct libmnt_table *table;
	struct mount *all;
	size_t count;
};

/* Replace what @mounts holds, which may be zeros, by a mountinfo. With NULL, only free it. */
void mounts_parse(struct mounts *mounts, const char *text);

/* Ours, as they are now. Valid until the next call. */
const struct mounts *machine_mounts(void);

/* The first mount of a device, or NULL. */
const struct mount *mounts_find(const struct mounts *mounts, dev_t device);

/* By the ID that statx() gives, or NULL. */
const struct mount *mounts_find_id(const struct mounts *mounts, unsigned long id);

/* Whether a list with commas has @option. */
bool has_option(const char *options, const char *option);

#endif
