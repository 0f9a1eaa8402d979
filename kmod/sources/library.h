/* SPDX-License-Identifier: GPL-2.0 */
/* The libraries that user space has attached. Everything here sleeps. */
#ifndef GPUIO_LIBRARY_H
#define GPUIO_LIBRARY_H

#include "base/inode_pin.h"
#include "sources/mappings.h"
#include "sources/uprobes.h"

/**
 * struct gpuio_library - An attached file.
 * @node: In the list of the attached ones, by @id; or of those that were dropped.
 * @id: Never reused.
 * @api: The interface that it implements.
 * @uid: On whose behalf it is attached.
 * @public: Every user could find @path.
 * @counts: All its probes are in.
 * @leaving: It was dropped, but a process that is stuck keeps its probes in.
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
	bool public;
	bool counts;
	bool leaving;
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

/*
 * These return a library or NULL. The first prefers one that is attached for everybody, and with
 * an @api of -1 takes that of any job.
 */
struct gpuio_library *gpuio_library_find(struct file *file, int api, u32 job);
struct gpuio_library *gpuio_library_from(u32 least_id);

/**
 * gpuio_library_add() - Attach a file.
 * @library: With its API, user, path, job and probes. It is taken over, even on failure.
 * @file: The file.
 *
 * Return: 0 or a negative errno; -ENOSPC if there are GPUIO_MAX_LIBRARIES, and -EBUSY if a
 * process that maps it is stuck.
 */
int gpuio_library_add(struct gpuio_library *library, struct file *file);

/*
 * Take its probes out and let go of its file. A worker does the rest, and all of it if a process
 * is stuck. Return: false in that case.
 */
bool gpuio_library_drop(struct gpuio_library *library);

/* Drop those whose job has ended, or whose file has changed or is deleted and not mapped. */
void gpuio_libraries_prune(void);

/* Wait until nothing is left of the libraries that were dropped. */
void gpuio_libraries_flush(void);

void gpuio_libraries_exit(void);

#endif /* GPUIO_LIBRARY_H */
