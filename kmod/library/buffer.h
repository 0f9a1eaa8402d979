/* SPDX-License-Identifier: GPL-2.0 */
/* Whose memory a buffer is. */
#ifndef GPUIO_BUFFER_H
#define GPUIO_BUFFER_H

#include "library/program.h"

/* For the current task. Does not sleep. Return: a GPU, GPUIO_GPU_UNKNOWN or GPUIO_HOST_MEMORY. */
unsigned int gpuio_buffer_locate(struct gpuio_program *program, u64 address);

/* The GPU under which a buffer's counts go. */
static inline unsigned int gpuio_buffer_gpu(unsigned int location)
{
	return min_t(unsigned int, location, GPUIO_GPU_UNKNOWN);
}

#endif /* GPUIO_BUFFER_H */
