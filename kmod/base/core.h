/* SPDX-License-Identifier: GPL-2.0 */
/* What the whole module shares. */
#ifndef GPUIO_CORE_H
#define GPUIO_CORE_H

#include <linux/atomic.h>
#include <linux/ktime.h>

#include "base/spec.h"
#include "gpuio_acct.h"

extern u64 gpuio_load_id;
extern u64 gpuio_load_time;
/* When all sources had started. An older process may have been missed. */
extern u64 gpuio_hooked_time;
extern atomic64_t gpuio_losses[GPUIO_NR_LOSS_KINDS];

/* The clock of all times that the module keeps. */
static inline u64 gpuio_now(void)
{
	return ktime_get_ns();
}

static inline void gpuio_lose(enum gpuio_acct_loss_kind kind, u64 count)
{
	atomic64_add(count, &gpuio_losses[kind]);
}

#endif /* GPUIO_CORE_H */
