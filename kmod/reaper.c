// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>

#include "acct/fold.h"
#include "base/kprobes.h"
#include "library/call.h"
#include "netlink/subscriber.h"
#include "query/cgroup_totals.h"
#include "query/file_totals.h"
#include "query/task_totals.h"
#include "reaper.h"

/* How soon to look again at a task that has exited with I/O in flight. */
#define RETRY_JIFFIES	(HZ / 20)

/* How many of its files an exit record brings along, beside the rest. */
#define FILES_AT_EXIT	8

static unsigned int linger_secs = 300;
module_param(linger_secs, uint, 0644);
MODULE_PARM_DESC(linger_secs, "How long a removed cgroup or an ended process stays readable");

static int read_process(void *process, struct gpuio_record *record)
{
	return gpuio_process_read(process, record) ?:
	       gpuio_cgroup_read_path(record->who.cgroup_id, record);
}

static int read_cgroup(void *subject, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup = subject;

	if (!gpuio_cgroup_is_in_view(cgroup, record->viewer))
		return -ESRCH;
	return gpuio_cgroup_read(cgroup->id, GPUIO_ACCT_SHARE_SUBTREE, record);
}

static int read_file(void *file, struct gpuio_record *record)
{
	return gpuio_file_read(file, record);
}

static int read_setup(void *setup, struct gpuio_record *record)
{
	return gpuio_setup_read(setup, record);
}

static void notify_of_starts(void)
{
	struct gpuio_setup *setup, *next;

	llist_for_each_entry_safe(setup, next, gpuio_setups_started(), started) {
		gpuio_subscribers_notify(GPUIO_ACCT_CMD_START_NTF, setup->pid, read_setup, setup);
		gpuio_setup_put(setup);
		gpuio_pause(0);
	}
}

static void notify_of_exit(struct gpuio_process *process)
{
	struct gpuio_files *files = process->files;
	struct gpuio_file **ranks = NULL;
	unsigned int i;

	if (files && gpuio_subscribers_want(GPUIO_ACCT_CMD_FILE_NTF))
		ranks = gpuio_files_rank(files);
	for (i = 0; ranks && ranks[i]; i++) {
		if ((i < FILES_AT_EXIT || ranks[i] == files->rest) &&
		    gpuio_file_fared_badly(ranks[i]))
			gpuio_subscribers_notify(GPUIO_ACCT_CMD_FILE_NTF, process->pid, read_file,
						 ranks[i]);
	}
	kvfree(ranks);
	gpuio_subscribers_notify(GPUIO_ACCT_CMD_EXIT_NTF, process->pid, read_process, process);
}

static void settle(struct work_struct *work)
{
	struct gpuio_process *process;
	LIST_HEAD(unsettled);
	bool waiting;

	gpuio_kprobes_count_missed();
	mutex_lock(&gpuio_reaper_lock);
	gpuio_calls_reap();

	mutex_lock(&gpuio_lock);
	notify_of_starts();
	waiting = gpuio_threads_settle();
	while ((process = gpuio_process_settle_next(&unsettled))) {
		if (gpuio_process_has_counts(process))
			notify_of_exit(process);
	}
	waiting |= gpuio_processes_wait(&unsettled);
	waiting |= gpuio_watches_settle();
	mutex_unlock(&gpuio_lock);
	mutex_unlock(&gpuio_reaper_lock);

	gpuio_registrations_free_discarded();
	if (waiting)
		queue_delayed_work(system_power_efficient_wq, &gpuio_settle_work, RETRY_JIFFIES);
}

static void sweep(struct work_struct *work)
{
	u64 linger = (u64)READ_ONCE(linger_secs) * NSEC_PER_SEC, now = gpuio_now();
	u64 expire_before = now - min(linger, now);
	struct gpuio_cgroup *cgroup = NULL;

	gpuio_kprobes_count_missed();
	mutex_lock(&gpuio_reaper_lock);
	mutex_lock(&gpuio_lock);
	gpuio_subscribers_sweep();
	gpuio_processes_sweep(expire_before, gpuio_watched);
	while ((cgroup = gpuio_cgroups_sweep(cgroup, expire_before)))
		gpuio_subscribers_notify(GPUIO_ACCT_CMD_CGROUP_NTF, NULL, read_cgroup, cgroup);
	gpuio_accounts_sweep();
	mutex_unlock(&gpuio_lock);
	mutex_unlock(&gpuio_reaper_lock);
	queue_delayed_work(system_power_efficient_wq, to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(sweep_work, sweep);

int gpuio_reaper_init(void)
{
	INIT_DELAYED_WORK(&gpuio_settle_work, settle);
	queue_delayed_work(system_power_efficient_wq, &sweep_work, HZ);
	return 0;
}

void gpuio_reaper_exit(void)
{
	cancel_delayed_work_sync(&sweep_work);
	cancel_delayed_work_sync(&gpuio_settle_work);
}
