/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_PMU_H
#define GPUIO_PMU_H

#include <linux/jump_label.h>
#include <linux/types.h>

#include "../uapi/gpuio_acct.h"

DECLARE_STATIC_KEY_FALSE(gpuio_pmu_in_use);

/**
 * gpuio_pmu_init() - Register the "gpuio" PMU.
 *
 * Return: 0 or a negative errno.
 */
int gpuio_pmu_init(void);

/**
 * gpuio_pmu_exit() - Unregister the PMU. Open events pin the module, so none is left.
 */
void gpuio_pmu_exit(void);

void __gpuio_pmu_count(enum gpuio_acct_path path, enum gpuio_acct_direction dir,
		       unsigned int gpu, u64 bytes, u64 latency_ns, bool failed);

/**
 * gpuio_pmu_count() - Show a finished transfer to the open perf events.
 * @path: The path that it took.
 * @dir: Its direction.
 * @gpu: Its GPU's number, or GPUIO_GPU_UNKNOWN.
 * @bytes: What it moved, before the failure if it failed.
 * @latency_ns: How long it took. Ignored if it failed.
 * @failed: Whether it ended in an error.
 *
 * Context: Interrupts off, on any CPU.
 */
static inline void gpuio_pmu_count(enum gpuio_acct_path path, enum gpuio_acct_direction dir,
				   unsigned int gpu, u64 bytes, u64 latency_ns, bool failed)
{
	if (static_branch_unlikely(&gpuio_pmu_in_use))
		__gpuio_pmu_count(path, dir, gpu, bytes, latency_ns, failed);
}

#endif /* GPUIO_PMU_H */
