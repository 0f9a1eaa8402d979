/* SPDX-License-Identifier: GPL-2.0 */
/* The gaps of processes that map a library while it has no probes. A @file is a real inode. */
#ifndef GPUIO_MAPPINGS_H
#define GPUIO_MAPPINGS_H

#include <linux/fs.h>

#define GPUIO_MAX_LIBRARIES	256

/* Begin and cease to notice libraries by their names. No file has probes at either. They sleep. */
void gpuio_mappings_start(void);
void gpuio_mappings_stop(void);
bool gpuio_mappings_are_seen(void);

/* A task that the caller holds maps a library, whatever its name. Does not sleep. */
void gpuio_mapping_note(struct task_struct *task, const struct inode *file);

/* A file has just got probes. @held is a process that has made no call, or NULL. Sleeps. */
void gpuio_mappings_get_probes(struct inode *file, const struct pid *held);

/* It is about to lose them. Sleeps. */
void gpuio_mappings_lose_probes(struct inode *file);

#endif /* GPUIO_MAPPINGS_H */
