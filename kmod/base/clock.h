/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CLOCK_MONOTONIC, to within a nanosecond, at a quarter of the cost of ktime_get_ns().
 * While the kernel keeps time by the CPU's counter, that clock is a straight line over
 * the counter, and the timekeeper tells us each new one.
 */
#ifndef GPUIO_CLOCK_H
#define GPUIO_CLOCK_H

#include <linux/cache.h>
#include <linux/ktime.h>
#include <linux/math64.h>

/**
 * struct gpuio_clock - The line. Its writers hold the timekeeper's lock.
 * @begun: How many changes have begun.
 * @valid: Equals @begun while the rest holds: after a change, if the counter is trusted.
 * @slope: Nanoseconds for 2^32 cycles.
 * @origin: The time at cycle 0, modulo 2^64.
 */
struct gpuio_clock {
	u64 begun;
	u64 valid;
	u64 slope;
	u64 origin;
} ____cacheline_aligned;

extern struct gpuio_clock gpuio_clock;

#ifdef CONFIG_X86
#include <asm/tsc.h>

#define GPUIO_CYCLES_MODE	VDSO_CLOCKMODE_TSC

/* With mul_u64_u64_shr(), GCC would realign the stack of each function that reads the time. */
static __always_inline u64 gpuio_scaled_cycles(const u64 *slope)
{
	u64 low = rdtsc_ordered(), high;

	asm volatile("mulq %2; shrd $32, %1, %0" : "+a" (low), "=&d" (high) : "m" (*slope));
	return low;
}
#else
#include <asm/arch_timer.h>

#define GPUIO_CYCLES_MODE	VDSO_CLOCKMODE_ARCHTIMER

static __always_inline u64 gpuio_scaled_cycles(const u64 *slope)
{
	return mul_u64_u64_shr(__arch_counter_get_cntvct(), READ_ONCE(*slope), 32);
}
#endif

static __always_inline u64 gpuio_now(void)
{
	/* This and the barrier pair with timekeeper_changed(). */
	u64 valid = smp_load_acquire(&gpuio_clock.valid);
	/* What a change has torn is not used. */
	u64 now = gpuio_scaled_cycles(&gpuio_clock.slope) + data_race(gpuio_clock.origin);

	smp_rmb(); /* see above */
	return likely(data_race(gpuio_clock.begun) == valid) ? now : ktime_get_ns();
}

int gpuio_clock_init(void);
void gpuio_clock_exit(void);

#endif /* GPUIO_CLOCK_H */
