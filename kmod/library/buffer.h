/* SPDX-License-Identifier: GPL-2.0 */
/* Whose memory a buffer is. */
#ifndef GPUIO_BUFFER_H
#define GPUIO_BUFFER_H

#include "../gpu.h"

#define GPUIO_HOST_MEMORY	(GPUIO_GPU_UNKNOWN + 1)

/**
 * struct gpuio_buffer_memo - A thread's last answer that took a search of its open files.
 * @address: The buffer.
 * @until: In jiffies.
 * @gpu: The answer.
 */
struct gpuio_buffer_memo {
	u64 address;
	unsigned long until;
	unsigned int gpu;
};

struct gpuio_thread;

/**
 * gpuio_buffer_locate() - Find whose memory an address is. Does not sleep.
 * @thread: The current task's.
 * @address: In its address space.
 *
 * Return: A GPU's number, GPUIO_GPU_UNKNOWN or GPUIO_HOST_MEMORY.
 */
unsigned int gpuio_buffer_locate(struct gpuio_thread *thread, u64 address);

/* The GPU under which a buffer's counts go. */
static inline unsigned int gpuio_buffer_gpu(unsigned int location)
{
	return min_t(unsigned int, location, GPUIO_GPU_UNKNOWN);
}

/* Start and stop learning from the GPU drivers which addresses they bind. Both sleep. */
void gpuio_bindings_start(void);
void gpuio_bindings_stop(void);

#endif /* GPUIO_BUFFER_H */
