/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the processes that have a GPU open, and notes that in their entries. */
#ifndef GPUIO_GPU_USERS_H
#define GPUIO_GPU_USERS_H

#include "acct/task.h"

/**
 * struct gpuio_open_gpus - What a process has open.
 * @any: Some GPU.
 * @unsure: It has too many descriptors to tell, or is exiting and has closed what it had.
 * @known: A bit for each GPU that is known to be among them.
 */
struct gpuio_open_gpus {
	bool any;
	bool unsure;
	u64 known;
};

/* Needs RCU. */
struct gpuio_open_gpus gpuio_open_gpus_of(struct task_struct *task);

/* These sleep. Return: false if opens cannot be seen; it must be stopped all the same. */
bool gpuio_gpu_users_start(void);
void gpuio_gpu_users_stop(void);

/* For the current task, from its tracepoints. They need RCU. */
void gpuio_gpu_users_fork(struct task_struct *child);
void gpuio_gpu_users_exec(struct gpuio_process *process);

#endif /* GPUIO_GPU_USERS_H */
