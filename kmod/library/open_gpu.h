/* SPDX-License-Identifier: GPL-2.0 */
/* The only GPU that a process has open, at a cost that its descriptors do not raise. */
#ifndef GPUIO_OPEN_GPU_H
#define GPUIO_OPEN_GPU_H

#include <linux/workqueue.h>

#include "base/gpu.h"

/**
 * struct gpuio_open_gpu - A process's last answer. A race only repeats the search.
 * @work: Searches a table that is too large for a hook.
 * @pid: The process's, which the owner holds.
 * @searched: When the last search began, in jiffies.
 * @next_fd: The table's then. Opening or closing a file nearly always changes it.
 * @gpu: The answer.
 */
struct gpuio_open_gpu {
	struct work_struct work;
	struct pid *pid;
	unsigned long searched;
	unsigned int next_fd;
	unsigned int gpu;
};

/* For the current task's process. Neither of these sleeps. */
void gpuio_open_gpu_init(struct gpuio_open_gpu *answer, struct pid *pid);

/* Return: a GPU's number; GPUIO_GPU_UNKNOWN for none or several, or until a worker has looked. */
unsigned int gpuio_open_gpu(struct gpuio_open_gpu *answer);

void gpuio_open_gpu_exit(struct gpuio_open_gpu *answer);

#endif /* GPUIO_OPEN_GPU_H */
