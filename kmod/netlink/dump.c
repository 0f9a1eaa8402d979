// SPDX-License-Identifier: GPL-2.0
/* Dumps of GPUs, tasks, cgroups, members and files. Between two buffers no lock is held. */

#include "acct/fold.h"
#include "base/compat.h"
#include "base/kprobes.h"
#include "netlink/encode.h"
#include "netlink/handlers.h"
#include "netlink/subscriber.h"
#include "query/cgroup_totals.h"
#include "query/file_totals.h"
#include "query/system_totals.h"
#include "query/task_totals.h"

#define ATTR(name)	(attrs[GPUIO_ACCT_A_RECORD_##name])

/**
 * struct dump - A dump in progress.
 * @next: Reads the next record. It returns 0, -ENOENT at the end, or -ENOMEM;
 *        or -ESRCH or -EPERM for a subject that is to be passed over.
 * @command: What is being answered.
 * @viewer: Who asked.
 * @record: The one that was read last.
 * @unsent: Whether @record, from @row on, is still to be sent.
 * @row: Its next row.
 * @cursor: For @next.
 * @since: For processes.
 * @pid: For threads: their process.
 * @share: For cgroups.
 * @files: For files: all of them, as they were at the start.
 * @ranks: Their order.
 * @members: For members: those that are left, as they were at the start.
 */
struct dump {
	int (*next)(struct dump *dump);
	u8 command;
	struct gpuio_viewer viewer;
	struct gpuio_record record;
	bool unsent;
	const struct gpuio_row *row;
	struct gpuio_cursor cursor;
	u64 since;
	struct pid *pid;
	enum gpuio_acct_share share;
	struct gpuio_files *files;
	struct gpuio_file **ranks;
	struct gpuio_members members;
};

/* All GPUs come from one reading, so that they add up. */
static int next_of_gpus(struct dump *dump)
{
	unsigned int number = dump->cursor.serial++;

	if (!gpuio_record_pick_gpu(&dump->record, number))
		return -ENOENT;
	if (!number)
		return gpuio_system_read(false, &dump->record);
	gpuio_system_read_gaps(&dump->record);
	return 0;
}

static int next_of_processes(struct dump *dump)
{
	return gpuio_process_read_next(&dump->cursor, dump->since, &dump->record);
}

static int next_of_threads(struct dump *dump)
{
	return gpuio_thread_read_next(dump->pid, &dump->cursor, &dump->record);
}

static int next_of_cgroups(struct dump *dump)
{
	return gpuio_cgroup_read_next(&dump->cursor, dump->share, &dump->record);
}

static int next_of_files(struct dump *dump)
{
	const struct gpuio_file *file = dump->ranks[dump->cursor.serial];

	if (!file)
		return -ENOENT;
	dump->cursor.serial++;
	gpuio_record_reset(&dump->record);
	return gpuio_file_read(file, &dump->record);
}

static int next_of_members(struct dump *dump)
{
	gpuio_record_reset(&dump->record);
	return gpuio_members_take(&dump->members, &dump->record);
}

static int start_members(struct dump *dump, struct netlink_callback *cb)
{
	struct gpuio_watch *watch = gpuio_watch_of(cb->skb, cb->extack);

	if (!watch)
		return -ENOENT;
	dump->next = next_of_members;
	return gpuio_explain(cb->extack, gpuio_watch_copy_members(watch, &dump->members));
}

/* Find the process that a dump is about, if the viewer may see it. Needs gpuio_lock. */
static int find_process(struct dump *dump, const struct nlattr *attr)
{
	struct gpuio_record probe;
	int err;

	dump->pid = gpuio_find_process(attr);
	gpuio_record_init(&probe, &dump->viewer, GPUIO_ACCT_WANT_NO_COUNTERS);
	err = dump->pid ? gpuio_pid_read(dump->pid, &probe) : -ESRCH;
	gpuio_record_free(&probe);
	return err;
}

static int start_files(struct dump *dump, struct nlattr **attrs, struct netlink_callback *cb)
{
	struct gpuio_watch *watch;
	int err;

	dump->next = next_of_files;
	cb->min_dump_alloc = GPUIO_MIN_FILE_DUMP_SIZE;
	if (!gpuio_files_get(&dump->files, GPUIO_PAYER_NONE, GFP_KERNEL))
		return -ENOMEM;

	if (ATTR(PID)) {
		mutex_lock(&gpuio_lock);
		err = find_process(dump, ATTR(PID)) ?:
		      gpuio_process_add_files(gpuio_process_find(dump->pid), &dump->files,
					      GPUIO_PAYER_NONE);
		mutex_unlock(&gpuio_lock);
	} else {
		watch = gpuio_watch_of(cb->skb, cb->extack);
		err = watch ? gpuio_watch_add_files(watch, dump->files) : -ENOENT;
	}
	dump->ranks = err ? NULL : gpuio_files_rank(dump->files);
	return gpuio_explain(cb->extack, dump->ranks ? 0 : err ?: -ENOMEM);
}

static int start_tasks(struct dump *dump, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	int err = 0;

	if (ATTR(TID) || (ATTR(PID) && ATTR(SINCE)))
		return gpuio_refuse(extack, -EINVAL, "a dump takes pid or since, and no tid");
	dump->next = ATTR(PID) ? next_of_threads : next_of_processes;

	mutex_lock(&gpuio_lock);
	if (ATTR(PID)) {
		err = gpuio_explain(extack, find_process(dump, ATTR(PID)));
	} else if (ATTR(SINCE)) {
		dump->since = nla_get_u64(ATTR(SINCE));
		if (!gpuio_processes_remember(dump->since))
			err = gpuio_refuse(extack, -ESTALE,
					   "a process that ended since then was forgotten");
	}
	mutex_unlock(&gpuio_lock);
	return err;
}

static int start(struct dump *dump, struct nlattr **attrs, struct netlink_callback *cb)
{
	struct netlink_ext_ack *extack = cb->extack;

	switch (dump->command) {
	case GPUIO_ACCT_CMD_GPU_GET:
		dump->next = next_of_gpus;
		return ATTR(GPU) ? gpuio_refuse(extack, -EINVAL, "a dump takes no gpu") : 0;
	case GPUIO_ACCT_CMD_TASK_GET:
		return start_tasks(dump, attrs, extack);
	case GPUIO_ACCT_CMD_WATCH_GET:
		return start_members(dump, cb);
	case GPUIO_ACCT_CMD_FILE_GET:
		return start_files(dump, attrs, cb);
	default:
		if (ATTR(CGROUP_ID))
			return gpuio_refuse(extack, -EINVAL, "a dump takes no cgroup-id");
		dump->next = next_of_cgroups;
		dump->share = gpuio_u32_or_0(ATTR(SHARE));
		if (dump->record.want & GPUIO_ACCT_WANT_CGROUP_USER)
			return 0;
		return gpuio_need_reader(&dump->viewer, extack);
	}
}

int gpuio_dump_start(struct netlink_callback *cb)
{
	struct dump *dump = kzalloc(sizeof(*dump), GFP_KERNEL_ACCOUNT);
	const struct genlmsghdr *header = nlmsg_data(cb->nlh);
	struct nlattr **attrs = gpuio_dump_attrs(cb);
	int err;

	if (!dump)
		return -ENOMEM;
	cb->args[0] = (long)dump;
	cb->min_dump_alloc = GPUIO_MIN_DUMP_SIZE;
	dump->command = header->cmd;
	gpuio_members_init(&dump->members, GPUIO_PAYER_NONE);
	gpuio_viewer_get(&dump->viewer, cb->skb);
	gpuio_record_init(&dump->record, &dump->viewer, gpuio_u32_or_0(ATTR(WANT)));
	gpuio_kprobes_count_missed();

	err = start(dump, attrs, cb);
	if (err)
		gpuio_dump_done(cb);
	return err;
}

static int fill(struct dump *dump, struct sk_buff *skb, struct netlink_callback *cb)
{
	int err;

	for (;;) {
		while (!dump->unsent) {
			gpuio_pause(dump->record.sum.nr_rows);
			err = dump->next(dump);
			if (err == -ESRCH || err == -EPERM)
				continue;
			if (err)
				return err == -ENOENT ? 0 : err;
			dump->record.time = gpuio_now();
			dump->row = dump->record.sum.newest;
			dump->unsent = true;
		}
		if (gpuio_put_record(skb, &dump->record, NETLINK_CB(cb->skb).portid,
				     cb->nlh->nlmsg_seq, dump->command, &dump->row))
			return skb->len ?: -EMSGSIZE;
		dump->unsent = dump->row;
	}
}

int gpuio_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	int result;

	mutex_lock(&gpuio_lock);
	result = fill((struct dump *)cb->args[0], skb, cb);
	mutex_unlock(&gpuio_lock);
	return result;
}

int gpuio_dump_done(struct netlink_callback *cb)
{
	struct dump *dump = (struct dump *)cb->args[0];

	put_pid(dump->pid);
	gpuio_members_free(&dump->members);
	kvfree(dump->ranks);
	gpuio_files_free(dump->files);
	gpuio_record_free(&dump->record);
	gpuio_viewer_put(&dump->viewer);
	kfree(dump);
	return 0;
}
