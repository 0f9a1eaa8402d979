// SPDX-License-Identifier: GPL-2.0

#include <linux/cgroup.h>
#include <linux/sched/signal.h>

#include "acct/task_info.h"
#include "base/core.h"

struct task_struct *gpuio_live_thread(struct task_struct *task)
{
	struct task_struct *leader = READ_ONCE(task->group_leader), *thread;

	if (!(leader->flags & PF_EXITING))
		return leader;
	for_each_thread(leader, thread) {
		if (!(thread->flags & PF_EXITING))
			return thread;
	}
	return leader;
}

static void name_after(struct gpuio_task_info *who, struct task_struct *task)
{
	who->start_time = task->start_time;
	/* A rename may tear the name. */
	data_race(memcpy(who->comm, task->comm, sizeof(who->comm)));
	who->comm[sizeof(who->comm) - 1] = '\0';
}

/* The rule of ptrace_may_access(), which modules cannot call, without its LSM hooks. */
void gpuio_describe_process(struct gpuio_task_info *who, struct task_struct *task, bool dumpable)
{
	const struct cred *cred = __task_cred(task);
	bool plain = uid_eq(cred->uid, cred->euid) && uid_eq(cred->uid, cred->suid) &&
		     gid_eq(cred->gid, cred->egid) && gid_eq(cred->gid, cred->sgid);

	name_after(who, READ_ONCE(task->group_leader));
	who->end_time = 0;
	who->cgroup_id = cgroup_id(task_dfl_cgroup(task));
	who->uid = cred->uid;
	who->owner = plain && dumpable ? cred->uid : INVALID_UID;
	who->group = cred->gid;
}

void gpuio_describe_thread(struct gpuio_task_info *who, struct task_struct *task)
{
	name_after(who, task);
	who->cgroup_id = cgroup_id(task_dfl_cgroup(task));
}

void gpuio_describe_end(struct gpuio_task_info *who, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;

	who->end_time = gpuio_now();
	who->exit_code = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code :
							     task->group_leader->exit_code;
}
