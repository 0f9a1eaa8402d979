/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the processes that have a GPU open, and notes that in their entries. */
#ifndef GPUIO_GPU_USERS_H
#define GPUIO_GPU_USERS_H

#include "acct/task.h"

/* These sleep. Return: false if opens cannot be seen; it must be stopped all the same. */
bool gpuio_gpu_users_start(void);
void gpuio_gpu_users_stop(void);

/* For the current task, from its tracepoints. They need RCU. */
void gpuio_gpu_users_fork(struct task_struct *child);
void gpuio_gpu_users_exec(struct gpuio_process *process);

#endif /* GPUIO_GPU_USERS_H */
