// SPDX-License-Identifier: GPL-2.0

#include <linux/cgroup.h>
#include <linux/moduleparam.h>
#include <linux/netlink.h>
#include <linux/user_namespace.h>
#include <net/sock.h>

#include "query/access.h"

static long reader_gid = -1;
module_param(reader_gid, long, 0644);
MODULE_PARM_DESC(reader_gid, "The group that may read all processes and cgroups; -1 for none");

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
	viewer->cgroup_ns = current->nsproxy->cgroup_ns;
	get_cgroup_ns(viewer->cgroup_ns);
	viewer->uid = uid_eq(sender->euid, opener->euid) ? sender->euid : INVALID_UID;
	viewer->gid = gid_eq(sender->egid, opener->egid) ? sender->egid : INVALID_GID;
	viewer->sees_all = is_reader(sender) || ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
	if (viewer->sees_all && file && !is_reader(opener))
		viewer->sees_all = file_ns_capable(file, &init_user_ns, CAP_NET_ADMIN);
	viewer->inspects_all = ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE) &&
			       (!file || file_ns_capable(file, &init_user_ns, CAP_SYS_PTRACE));
	viewer->mounts = gpuio_current_mounts();
}

void gpuio_viewer_put(struct gpuio_viewer *viewer)
{
	put_pid_ns(viewer->pid_ns);
	put_user_ns(viewer->user_ns);
	put_cgroup_ns(viewer->cgroup_ns);
}
