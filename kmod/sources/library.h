/* SPDX-License-Identifier: GPL-2.0 */
/* The libraries that user space has attached. Everything here sleeps. */
#ifndef GPUIO_LIBRARY_H
#define GPUIO_LIBRARY_H

#include "base/inode_pin.h"
#include "sources/mappings.h"
#include "sources/uprobes.h"

#define GPUIO_MAX_PROBES	32
#define GPUIO_MAX_EXITS		256

/**
 * struct gpuio_library - An attached file.
 * @node: In the list of the attached ones, by @id; or of those that were dropped.
 * @id: Never reused.
 * @api: The interface that it implements.
 * @uid: On whose behalf it is attached.
 * @path: A label, from kmalloc().
 * @pin: Holds its inode.
 * @attach_time: When it was added.
 * @uprobes: Its probes, which are @storage.
 * @storage: See @uprobes.
 */
struct gpuio_library {
	struct list_head node;
	u32 id;
	enum gpuio_acct_api api;
	kuid_t uid;
	char *path;
	struct gpuio_pin *pin;
	u64 attach_time;
	struct gpuio_uprobe_set uprobes;
	struct gpuio_uprobe storage[];
};

static inline bool gpuio_library_is_mapped(const struct gpuio_library *library)
{
	return mapping_mapped(library->uprobes.inode->i_mapping);
}

/* Return: one with room for so many probes, or NULL. */
struct gpuio_library *gpuio_library_new(unsigned int probes);
void gpuio_library_free(struct gpuio_library *library);

/* The next five need this. An unmount or an unlink may wait for it. */
extern struct mutex gpuio_libraries_lock;

/* These return a library or NULL. */
struct gpuio_library *gpuio_library_find(struct file *file, int api /* or -1 for any */);
struct gpuio_library *gpuio_library_from(u32 least_id);

/**
 * gpuio_library_add() - Attach a file.
 * @library: With its API, user, path and probes filled in. It is taken over, even on failure.
 * @file: The file.
 * @held: The thread group ID of a process that has made no call yet, or NULL.
 *
 * Return: 0 or a negative errno; -ENOSPC if there are GPUIO_MAX_LIBRARIES.
 */
int gpuio_library_add(struct gpuio_library *library, struct file *file, const struct pid *held);

/* Take its probes out and let go of its file. A worker does the rest. */
void gpuio_library_drop(struct gpuio_library *library);

/* Drop those whose file has changed, or is deleted and no longer mapped. */
void gpuio_libraries_prune(void);

/* Wait until nothing is left of the libraries that were dropped. */
void gpuio_libraries_flush(void);

void gpuio_libraries_exit(void);

#endif /* GPUIO_LIBRARY_H */
