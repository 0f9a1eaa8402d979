/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose file I/O is counted. A library's is, in any process. The rest is bypass in a GPU
 * program, in its descendants, and in the members of a watch.
 *
 * A @task is the current one, or one that RCU keeps. Nothing here sleeps unless it says so.
 */
#ifndef GPUIO_ROLE_H
#define GPUIO_ROLE_H

#include "acct/task.h"

/* What a process has been seen to do with a GPU. */
enum gpuio_gpu_use {
	GPUIO_GPU_OPENED,
	GPUIO_GPU_MEMORY,
	GPUIO_GPU_CONTEXT,
};

/* @gpu may be GPUIO_GPU_UNKNOWN. */
void gpuio_role_use_gpu(struct task_struct *task, enum gpuio_gpu_use use, unsigned int gpu);

/* It maps a library with which tools only watch GPUs, so that opening one says nothing. */
void gpuio_role_monitor(struct task_struct *task);

/* It maps code. @api is a library's, or -1 for any other code, which may replace one. */
void gpuio_role_map_code(struct task_struct *task, unsigned long start, unsigned long end, int api);

/* Return: the library whose code is there, or NULL. */
static inline const struct gpuio_text *gpuio_role_text(const struct gpuio_role *role,
						       unsigned long address)
{
	const struct gpuio_text *text;

	for (text = role->texts; text < role->texts + GPUIO_MAX_TEXTS; text++) {
		u32 size = READ_ONCE(text->size);

		if (!size)
			break;
		if (address - READ_ONCE(text->start) < size)
			return text;
	}
	return NULL;
}

bool gpuio_role_has_text_in(const struct gpuio_role *role, unsigned long start, unsigned long end);

static inline bool gpuio_role_has_library(const struct gpuio_role *role)
{
	return READ_ONCE(role->texts[0].size);
}

/* It joins a watch. @job is that watch's, or 0. Return: false for want of memory. */
bool gpuio_role_join(struct task_struct *task, u32 job);

/* Undo that. Needs gpuio_lock. */
void gpuio_role_leave(struct pid *pid);

/* A job is a watch for whose members alone libraries are probed. Return: its ID, or 0. Sleeps. */
u32 gpuio_job_begin(void);
void gpuio_job_end(u32 job);
bool gpuio_job_is_live(u32 job);

/* What a process has read or written by system calls. Return: false if that is not all. */
bool gpuio_task_moved(struct task_struct *task, u64 *read, u64 *written);

/* For the current task's tracepoints. They need RCU. */
void gpuio_role_fork(struct task_struct *child);
void gpuio_role_exec(struct gpuio_process *process);

/* No hook is left. Sleeps. */
void gpuio_roles_exit(void);

#endif /* GPUIO_ROLE_H */
