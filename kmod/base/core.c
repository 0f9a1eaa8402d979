// SPDX-License-Identifier: GPL-2.0

#include "base/core.h"

u64 gpuio_load_id __read_mostly;
u64 gpuio_load_time __read_mostly;
u64 gpuio_hooked_time __read_mostly = U64_MAX;
atomic64_t gpuio_losses[GPUIO_NR_LOSS_KINDS];
