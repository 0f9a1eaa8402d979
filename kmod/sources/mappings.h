/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The gaps in the calls of processes that map a library while it has no probes for them.
 * A @file is a real inode, and a @job is 0 for everybody.
 */
#ifndef GPUIO_MAPPINGS_H
#define GPUIO_MAPPINGS_H

#include <linux/fs.h>
#include <linux/sched/task.h>

#define GPUIO_MAX_LIBRARIES	256

/* A task that RCU keeps maps a library, whatever its name. Return: whether it has no probes. */
bool gpuio_mapping_note(struct task_struct *task, const struct inode *file);

/* A file has just got probes, or is about to lose them. They sleep. */
void gpuio_mappings_get_probes(struct inode *file, u32 job, bool unnamed);
void gpuio_mappings_lose_probes(struct inode *file, u32 job, bool unnamed);

/*
 * The kernel holds up every fork while it waits for the lock of each process that maps the file.
 * Return: whether each of those locks was free at some time within @patience jiffies.
 */
bool gpuio_mappers_are_free(struct inode *file, unsigned long patience);

/* Return: a live thread of the first process whose PID is at least @nr, held; or NULL. */
struct task_struct *gpuio_next_process(int *nr);

#define gpuio_for_each_held_process(task, nr) \
	for (nr = 1; (task = gpuio_next_process(&(nr))); put_task_struct(task), cond_resched())

#endif /* GPUIO_MAPPINGS_H */
