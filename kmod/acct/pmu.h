/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_PMU_H
#define GPUIO_PMU_H

#include <linux/jump_label.h>
#include <linux/types.h>

#include "gpuio_acct.h"

DECLARE_STATIC_KEY_FALSE(gpuio_pmu_in_use);

int gpuio_pmu_init(void);

/* Open events pin the module, so none is left. */
void gpuio_pmu_exit(void);

static __always_inline bool gpuio_pmu_is_used(void)
{
	return static_branch_unlikely(&gpuio_pmu_in_use);
}

/* Show a finished transfer to the open perf events. Needs interrupts off, on any CPU. */
void gpuio_pmu_count(enum gpuio_acct_path path, enum gpuio_acct_direction dir, unsigned int gpu,
		     u64 bytes, u64 latency_ns, bool failed);

#endif /* GPUIO_PMU_H */
