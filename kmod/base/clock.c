// SPDX-License-Identifier: GPL-2.0

#include <linux/pvclock_gtod.h>
#include <linux/timekeeper_internal.h>

#include "base/clock.h"

struct gpuio_clock gpuio_clock = { .begun = 1 };

/* At each tick, and when the clock is steered or changes its source. Interrupts are off. */
static int timekeeper_changed(struct notifier_block *block, unsigned long was_set, void *data)
{
	const struct tk_read_base *mono = &((struct timekeeper *)data)->tkr_mono;
	u64 number = gpuio_clock.begun + 1, slope;

	WRITE_ONCE(gpuio_clock.begun, number);
	/* The kernel lets the vDSO read the counter only where all CPUs agree on it. */
	if (mono->clock->vdso_clock_mode != GPUIO_CYCLES_MODE || mono->shift > 32)
		return NOTIFY_DONE;

	slope = (u64)mono->mult << (32 - mono->shift);
	/* This and the release pair with gpuio_now(). */
	smp_wmb();
	WRITE_ONCE(gpuio_clock.slope, slope);
	WRITE_ONCE(gpuio_clock.origin, ktime_to_ns(mono->base) + (mono->xtime_nsec >> mono->shift) -
				       mul_u64_u64_shr(mono->cycle_last, slope, 32));
	smp_store_release(&gpuio_clock.valid, number); /* see above */
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = timekeeper_changed };

int gpuio_clock_init(void)
{
	return pvclock_gtod_register_notifier(&notifier);
}

/* Nothing reads the clock any more. */
void gpuio_clock_exit(void)
{
	pvclock_gtod_unregister_notifier(&notifier);
}
