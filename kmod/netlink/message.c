// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task.h>

#include "netlink/message.h"

struct task_struct *gpuio_find_task(const struct nlattr *attr)
{
	struct task_struct *task;

	rcu_read_lock();
	task = get_pid_task(find_vpid(nla_get_u32(attr)), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}

struct pid *gpuio_find_process(const struct nlattr *attr)
{
	struct task_struct *task = gpuio_find_task(attr);
	struct pid *pid;

	if (!task)
		return NULL;
	pid = get_task_pid(task, PIDTYPE_TGID);
	put_task_struct(task);
	return pid;
}

int gpuio_explain(struct netlink_ext_ack *extack, int err)
{
	if (err == -ESRCH)
		NL_SET_ERR_MSG(extack, "no such process");
	else if (err == -EPERM)
		NL_SET_ERR_MSG(extack,
			       "not your own dumpable process: that needs CAP_NET_ADMIN or the reader group");
	else if (err == -EUSERS)
		NL_SET_ERR_MSG(extack, "the process has 64 watches already");
	else if (err == -ENOMEM)
		NL_SET_ERR_MSG(extack, "out of memory, or of this user's share of max_memory_kb");
	return err;
}

int gpuio_need_reader(const struct gpuio_viewer *viewer, struct netlink_ext_ack *extack)
{
	if (viewer->sees_all)
		return 0;
	return gpuio_refuse(extack, -EPERM, "this needs CAP_NET_ADMIN or the reader group");
}

int gpuio_need_admin(struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	return gpuio_refuse(extack, -EPERM, "this needs CAP_SYS_ADMIN");
}
