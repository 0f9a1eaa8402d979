// SPDX-License-Identifier: GPL-2.0

#include <linux/sched.h>

#include "acct/lock.h"

/* lock.h describes these. */
DEFINE_MUTEX(gpuio_reaper_lock); /* freeing */
DEFINE_MUTEX(gpuio_lock); /* counters */
DEFINE_SPINLOCK(gpuio_links);
struct delayed_work gpuio_settle_work;
unsigned int gpuio_rows_this_hold;

void __gpuio_pause(void)
{
	gpuio_rows_this_hold = 0;
	mutex_unlock(&gpuio_lock);
	cond_resched();
	mutex_lock(&gpuio_lock);
}
