/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a gap where it belongs: in a process, its cgroup, the GPUs that it may have touched,
 * and the system. Nothing here sleeps. A @task is the current one, or one that RCU keeps.
 */
#ifndef GPUIO_GAP_H
#define GPUIO_GAP_H

#include "acct/cgroup.h"
#include "acct/task.h"

/* Add a gap that has ended. @process and @cgroup may be NULL. @gpus has a bit for each. */
void gpuio_gap_add(struct gpuio_process *process, struct gpuio_cgroup *cgroup, u64 gpus,
		   const struct gpuio_gap *gap);

/* The same for a task, whose GPUs are @gpus unless they are known better. */
void gpuio_task_add_gap(struct task_struct *task, u64 gpus, const struct gpuio_gap *gap);

/* Note a gap of this moment or, for a cause whose end cannot be seen, until the program ends. */
void gpuio_task_mark(struct task_struct *task, unsigned int path, enum gpuio_acct_cause cause);

/* The task maps a library that has no probes. That is a gap until the program ends, or: */
void gpuio_task_maps_unwatched(struct task_struct *task, const struct inode *file);

/* It has probes now, and the caller has added what gap there was. Needs RCU, like the next. */
void gpuio_task_maps_watched(struct task_struct *task, const struct inode *file);

/* Return: a time at which the task had not yet mapped the file, or 0 if that was not noted. */
u64 gpuio_task_unwatched_since(struct task_struct *task, const struct inode *file);

/* A call of the current task's ends that was not seen to begin. Needs RCU. */
void gpuio_task_returns_late(void);

static inline bool gpuio_lasts(const struct gpuio_process *process, enum gpuio_acct_cause cause)
{
	return process && READ_ONCE(process->lasting.causes) & BIT(cause);
}

/* A gap that would have lasted until the program's end ends now. */
void gpuio_lasting_end(struct gpuio_process *process, enum gpuio_acct_cause cause);

/* For the tracepoints. They need RCU. */
void gpuio_lasting_fork(struct task_struct *child);
void gpuio_lasting_move(struct task_struct *task, struct cgroup *to);
void gpuio_lasting_exec(struct gpuio_process *process);
void gpuio_lasting_exit(struct gpuio_process *process);

/* The process may have memory on these GPUs too, and its open gaps then concern them. */
void gpuio_process_bind_gpus(struct gpuio_process *process, u64 gpus);

/* For when bindings are no longer followed. Sleeps. */
void gpuio_processes_bind_all_gpus(void);

/* By covered path: when a transfer of no known GPU first began, or 0. */
extern u64 gpuio_unknown_gpu_since[GPUIO_COVERED_PATHS];

/* Add those of the system's gaps that may have touched a GPU. */
void gpuio_gpu_gaps(unsigned int gpu, struct gpuio_gaps *gaps);

#endif /* GPUIO_GAP_H */
