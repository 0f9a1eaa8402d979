// SPDX-License-Identifier: GPL-2.0
/* Requests for one record, and those that set up a watch or a listener. */

#include <linux/sched/task.h>

#include "base/kprobes.h"
#include "base/source_state.h"
#include "netlink/encode.h"
#include "netlink/handlers.h"
#include "netlink/subscriber.h"
#include "query/cgroup_totals.h"
#include "query/system_totals.h"
#include "query/task_totals.h"

#define ATTR(info, name)	((info)->attrs[GPUIO_ACCT_A_RECORD_##name])

static int read_gpu(struct genl_info *info, struct gpuio_record *record)
{
	if (!ATTR(info, GPU))
		return gpuio_refuse(info->extack, -EINVAL, "gpu is missing");
	if (!gpuio_record_pick_gpu(record, nla_get_u32(ATTR(info, GPU))))
		return gpuio_refuse(info->extack, -ENODEV, "no such GPU");
	return gpuio_system_read(false, record);
}

static int read_task(struct genl_info *info, struct gpuio_record *record)
{
	struct task_struct *task;
	struct pid *pid;
	int err = -ESRCH;

	if (ATTR(info, SINCE))
		return gpuio_refuse(info->extack, -EINVAL, "since is for dumps");
	if (!ATTR(info, PID) == !ATTR(info, TID))
		return gpuio_refuse(info->extack, -EINVAL, "give either pid or tid");

	if (ATTR(info, PID)) {
		pid = gpuio_find_process(ATTR(info, PID));
		if (pid)
			err = gpuio_pid_read(pid, record);
		put_pid(pid);
	} else {
		task = gpuio_find_task(ATTR(info, TID));
		if (task) {
			err = gpuio_thread_read(task, record);
			put_task_struct(task);
		}
	}
	return gpuio_explain(info->extack, err);
}

static int read_cgroup(struct genl_info *info, struct gpuio_record *record)
{
	int err;

	if (!(record->want & GPUIO_ACCT_WANT_CGROUP_USER) &&
	    gpuio_need_reader(record->viewer, info->extack))
		return -EPERM;
	if (!ATTR(info, CGROUP_ID))
		return gpuio_refuse(info->extack, -EINVAL, "cgroup-id is missing");
	err = gpuio_cgroup_read(nla_get_u64(ATTR(info, CGROUP_ID)),
				gpuio_u32_or_0(ATTR(info, SHARE)), record);
	return err == -EPERM ? gpuio_need_reader(record->viewer, info->extack) : err;
}

static int read_watch(struct sk_buff *request, struct genl_info *info, struct gpuio_record *record)
{
	struct gpuio_watch *watch = gpuio_watch_of(request, info->extack);

	if (!watch)
		return -ENOENT;

	/* Whoever has just waited for a process should find that it has ended. */
	gpuio_settle_now();
	return gpuio_explain(info->extack, gpuio_watch_read(watch, record));
}

static int read_totals(struct genl_info *info, struct gpuio_record *record)
{
	switch (info->genlhdr->cmd) {
	case GPUIO_ACCT_CMD_SYSTEM_GET:
		return gpuio_system_read(nla_get_flag(ATTR(info, UNOWNED)), record);
	case GPUIO_ACCT_CMD_GPU_GET:
		return read_gpu(info, record);
	case GPUIO_ACCT_CMD_TASK_GET:
		return read_task(info, record);
	default:
		return read_cgroup(info, record);
	}
}

int gpuio_get_doit(struct sk_buff *request, struct genl_info *info)
{
	struct gpuio_viewer viewer;
	struct gpuio_record record;
	struct sk_buff *reply;
	int err;

	gpuio_viewer_get(&viewer, request);
	gpuio_record_init(&record, &viewer, gpuio_u32_or_0(ATTR(info, WANT)));
	gpuio_kprobes_count_missed();

	if (info->genlhdr->cmd == GPUIO_ACCT_CMD_WATCH_GET) {
		err = read_watch(request, info, &record);
	} else {
		mutex_lock(&gpuio_lock);
		err = read_totals(info, &record);
		mutex_unlock(&gpuio_lock);
	}

	if (!err) {
		record.time = gpuio_now();
		reply = gpuio_record_message(&record, info->snd_portid, info->snd_seq,
					     info->genlhdr->cmd);
		err = reply ? genlmsg_reply(reply, info) : -ENOMEM;
	}
	gpuio_record_free(&record);
	gpuio_viewer_put(&viewer);
	return err;
}

static int add_watch(struct sk_buff *request, struct genl_info *info, struct pid *pid)
{
	struct gpuio_subscriber *subscriber = gpuio_subscriber_get(request);
	struct gpuio_watch *watch;

	if (!subscriber)
		return -ENOMEM;
	if (subscriber->watch)
		return gpuio_refuse(info->extack, -EBUSY, "this socket has a watch already");

	gpuio_viewer_get(&subscriber->watcher, request);
	watch = gpuio_watch_new(pid, nla_get_flag(ATTR(info, TREE)),
				nla_get_flag(ATTR(info, PROBES)), &subscriber->watcher);
	if (IS_ERR(watch)) {
		gpuio_viewer_put(&subscriber->watcher);
		return PTR_ERR(watch);
	}
	if (nla_get_flag(ATTR(info, DESCENDANTS)))
		gpuio_watch_adopt(watch);
	subscriber->watch = watch;
	return 0;
}

int gpuio_watch_add_doit(struct sk_buff *request, struct genl_info *info)
{
	struct pid *pid;
	int err = -ESRCH;

	if (!ATTR(info, PID))
		return gpuio_refuse(info->extack, -EINVAL, "pid is missing");

	if (ATTR(info, PROBES) && gpuio_need_admin(request, info->extack))
		return -EPERM;
	pid = gpuio_find_process(ATTR(info, PID));
	if (pid) {
		mutex_lock(&gpuio_reaper_lock);
		mutex_lock(&gpuio_lock);
		gpuio_subscribers_sweep();
		mutex_unlock(&gpuio_reaper_lock);
		err = add_watch(request, info, pid);
		mutex_unlock(&gpuio_lock);
	}
	put_pid(pid);
	return gpuio_explain(info->extack, err);
}

static int start_listening(struct sk_buff *request, struct genl_info *info, u64 *lost)
{
	u32 want = gpuio_u32_or_0(ATTR(info, WANT));
	struct gpuio_subscriber *subscriber;
	struct gpuio_viewer viewer;
	int err;

	gpuio_viewer_get(&viewer, request);
	err = want == GPUIO_ACCT_WANT_STARTS ? 0 : gpuio_need_reader(&viewer, info->extack);
	if (!err) {
		mutex_lock(&gpuio_reaper_lock);
		mutex_lock(&gpuio_lock);
		gpuio_subscribers_sweep();
		subscriber = gpuio_subscriber_get(request);
		err = subscriber ? gpuio_subscriber_listen(subscriber, &viewer, want) : -ENOMEM;
		if (!err)
			*lost = subscriber->lost;
		mutex_unlock(&gpuio_lock);
		mutex_unlock(&gpuio_reaper_lock);
		if (err == -EUSERS)
			NL_SET_ERR_MSG(info->extack, "this user has 64 listeners already");
		else
			gpuio_explain(info->extack, err);
	}
	if (err)
		gpuio_viewer_put(&viewer);
	return err;
}

int gpuio_listen_doit(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size_64bit(sizeof(u64)), GFP_KERNEL);
	void *header;
	u64 lost = 0;
	int err;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &gpuio_family, 0, GPUIO_ACCT_CMD_LISTEN);
	err = start_listening(request, info, &lost) ?:
	      nla_put_u64_64bit(reply, GPUIO_ACCT_A_RECORD_LOST, lost, GPUIO_ACCT_A_RECORD_PAD);
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

int gpuio_cache_add_doit(struct sk_buff *request, struct genl_info *info)
{
	if (!READ_ONCE(gpuio_bypass_since))
		return gpuio_refuse(info->extack, -EOPNOTSUPP, "bypass is not counted");
	return 0;
}
