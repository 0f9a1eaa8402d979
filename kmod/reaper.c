// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>
#include <linux/workqueue.h>

#include "cgroup.h"
#include "client.h"
#include "driver.h"
#include "reaper.h"
#include "task.h"
#include "watch.h"

/* How soon to look again at a task that has exited with I/O in flight. */
#define RETRY_JIFFIES	(HZ / 20)

static unsigned int linger_secs = 300;
module_param(linger_secs, uint, 0644);
MODULE_PARM_DESC(linger_secs, "How long a removed cgroup or an ended process stays readable");

static void settle_work_fn(struct work_struct *work);
static void sweep_work_fn(struct work_struct *work);
static DECLARE_DELAYED_WORK(settle_work, settle_work_fn);
static DECLARE_DELAYED_WORK(sweep_work, sweep_work_fn);

void gpuio_reaper_kick(void)
{
	mod_delayed_work(system_power_efficient_wq, &settle_work, 0);
}

void gpuio_reaper_settle(void)
{
	bool waiting;

	gpuio_drivers_count_missed();
	waiting = gpuio_tasks_settle();
	if (gpuio_watches_settle() || waiting)
		queue_delayed_work(system_power_efficient_wq, &settle_work, RETRY_JIFFIES);
}

static void settle_work_fn(struct work_struct *work)
{
	mutex_lock(&gpuio_lock);
	gpuio_reaper_settle();
	mutex_unlock(&gpuio_lock);
}

static void sweep_work_fn(struct work_struct *work)
{
	u64 linger = (u64)READ_ONCE(linger_secs) * NSEC_PER_SEC, now = gpuio_now();
	u64 expire_before = now - min(linger, now);

	gpuio_drivers_count_missed();
	mutex_lock(&gpuio_lock);
	gpuio_clients_sweep();
	gpuio_tasks_sweep(expire_before);
	gpuio_cgroups_sweep(expire_before);
	mutex_unlock(&gpuio_lock);
	queue_delayed_work(system_power_efficient_wq, &sweep_work, HZ);
}

int gpuio_reaper_init(void)
{
	queue_delayed_work(system_power_efficient_wq, &sweep_work, HZ);
	return 0;
}

void gpuio_reaper_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
	cancel_delayed_work_sync(&settle_work);
}
