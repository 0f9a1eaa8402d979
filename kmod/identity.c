// SPDX-License-Identifier: GPL-2.0

#include <linux/cgroup.h>
#include <linux/moduleparam.h>
#include <linux/netlink.h>
#include <linux/user_namespace.h>
#include <net/sock.h>

#include "core.h"
#include "identity.h"

static long reader_gid = -1;
module_param(reader_gid, long, 0644);
MODULE_PARM_DESC(reader_gid, "The group that may read all processes and cgroups; -1 for none");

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

static void name_after(struct gpuio_identity *who, struct task_struct *task)
{
	who->start_time = task->start_time;
	/* A rename may tear the name. */
	data_race(memcpy(who->comm, task->comm, sizeof(who->comm)));
	who->comm[sizeof(who->comm) - 1] = '\0';
}

/* The rule of ptrace_may_access(), which modules cannot call, without its LSM hooks. */
void gpuio_identify(struct gpuio_identity *who, struct task_struct *task, bool dumpable)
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

void gpuio_identify_thread(struct gpuio_identity *who, struct task_struct *task)
{
	name_after(who, task);
	who->cgroup_id = cgroup_id(task_dfl_cgroup(task));
}

void gpuio_identify_end(struct gpuio_identity *who, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;

	who->end_time = gpuio_now();
	who->exit_code = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code :
							     task->group_leader->exit_code;
}

static bool is_reader(const struct cred *cred)
{
	long number = READ_ONCE(reader_gid);
	kgid_t gid = KGIDT_INIT(number);
	int i;

	if (number < 0 || number >= U32_MAX)
		return false;
	for (i = 0; i < cred->group_info->ngroups; i++) {
		if (gid_eq(cred->group_info->gid[i], gid))
			return true;
	}
	return gid_eq(cred->egid, gid);
}

/* The opener counts too, or a set-user-ID program could be tricked into asking. */
void gpuio_viewer_get(struct gpuio_viewer *viewer, const struct sk_buff *request)
{
	const struct file *file = NETLINK_CB(request).sk->sk_socket->file;
	const struct cred *sender = current_cred(), *opener = file ? file->f_cred : sender;

	viewer->pid_ns = get_pid_ns(task_active_pid_ns(current));
	viewer->user_ns = get_user_ns(sender->user_ns);
	viewer->uid = uid_eq(sender->euid, opener->euid) ? sender->euid : INVALID_UID;
	viewer->gid = gid_eq(sender->egid, opener->egid) ? sender->egid : INVALID_GID;
	viewer->sees_all = is_reader(sender) || ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
	if (viewer->sees_all && file && !is_reader(opener))
		viewer->sees_all = file_ns_capable(file, &init_user_ns, CAP_NET_ADMIN);
}

void gpuio_viewer_put(struct gpuio_viewer *viewer)
{
	put_pid_ns(viewer->pid_ns);
	put_user_ns(viewer->user_ns);
}
