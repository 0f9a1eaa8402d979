/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_PMU_H
#define GPUIO_PMU_H

#include <linux/compiler.h>
#include <linux/types.h>

#include "gpuio_acct.h"

extern unsigned int gpuio_pmu_counters;

int gpuio_pmu_init(void);

/* Open events pin the module, so none is left. */
void gpuio_pmu_exit(void);

static inline bool gpuio_pmu_is_used(void)
{
	return unlikely(READ_ONCE(gpuio_pmu_counters));
}

/* Show a finished transfer to the open perf events. Needs interrupts off, on any CPU. */
void gpuio_pmu_count(enum gpuio_acct_path path, enum gpuio_acct_direction dir, unsigned int gpu,
		     u64 bytes, u64 latency_ns, bool failed);

#endif /* GPUIO_PMU_H */
