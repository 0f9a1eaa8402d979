/* SPDX-License-Identifier: GPL-2.0 */
/* Which GPU each instance of NVIDIA's MIG is part of. Both calls are for task context. */
#ifndef GPUIO_MIG_H
#define GPUIO_MIG_H

#include <linux/types.h>

/* @gpu is a UUID too, and need not have been given to the module yet. */
void gpuio_mig_note(const u8 *uuid, const u8 *gpu);

/* Return: the number of the GPU that has this instance, or GPUIO_GPU_UNKNOWN. */
unsigned int gpuio_mig_gpu(const u8 *uuid);

#endif /* GPUIO_MIG_H */
