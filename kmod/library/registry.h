/* SPDX-License-Identifier: GPL-2.0 */
/* The watched libraries. Everything here sleeps. */
#ifndef GPUIO_REGISTRY_H
#define GPUIO_REGISTRY_H

#include <linux/fs.h>
#include <linux/uprobes.h>

#include "../core.h"

#define GPUIO_MAX_LIBRARIES	256
#define GPUIO_MAX_PROBES	32

/**
 * struct gpuio_uprobe - A probe on one of a library's functions.
 * @consumer: The kernel's.
 * @uprobe: The kernel's handle, where it gives one.
 * @library: Whose function it is.
 * @function: Which.
 * @offset: In the file.
 */
struct gpuio_uprobe {
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
	struct gpuio_library *library;
	enum gpuio_acct_function function;
	loff_t offset;
};

/**
 * struct gpuio_library - A watched file. The caller fills in @api, @uid, @path and the probes.
 * @node: In the registry, by @id.
 * @id: Never reused.
 * @api: The interface that it implements.
 * @uid: On whose behalf it is watched.
 * @path: A label, from kmalloc().
 * @inode: The real one under any overlay. It and its superblock are held, but no mount.
 * @size: Of the file that the offsets are for.
 * @mtime: Likewise.
 * @attach_time: When it was added.
 * @nr_placed: Probes that are in place.
 * @nr_probes: Entries in @probes.
 * @probes: Its functions.
 */
struct gpuio_library {
	struct list_head node;
	u32 id;
	enum gpuio_acct_api api;
	kuid_t uid;
	char *path;
	struct inode *inode;
	loff_t size;
	struct timespec64 mtime;
	u64 attach_time;
	unsigned int nr_placed;
	unsigned int nr_probes;
	struct gpuio_uprobe probes[GPUIO_MAX_PROBES];
};

/* Guards the registry. Of the functions below, only the last takes it itself. */
extern struct mutex gpuio_libraries_lock;

/* These return a library or NULL. */
struct gpuio_library *gpuio_library_find(struct file *file, int api /* or -1 for any */);
struct gpuio_library *gpuio_library_from(u32 least_id);

/**
 * gpuio_library_add() - Watch a file.
 * @library: From kzalloc(). On success the registry takes it over.
 * @file: The file.
 * @held: The thread group ID of a process that has made no call yet, or NULL.
 *
 * Return: 0 or a negative errno; -ENOSPC if there are GPUIO_MAX_LIBRARIES.
 */
int gpuio_library_add(struct gpuio_library *library, struct file *file, const struct pid *held);

void gpuio_library_remove(struct gpuio_library *library);

/* Drop those whose file has changed, or is deleted or unmounted and no longer mapped. */
void gpuio_libraries_prune(void);

void gpuio_libraries_free(void);

#endif /* GPUIO_REGISTRY_H */
