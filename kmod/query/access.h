/* SPDX-License-Identifier: GPL-2.0 */
/* Who is asking, and what they may see. */
#ifndef GPUIO_ACCESS_H
#define GPUIO_ACCESS_H

#include <linux/pid_namespace.h>
#include <linux/skbuff.h>

#include "acct/setup.h"

/**
 * struct gpuio_viewer - The sender of a request.
 * @pid_ns: Its PID namespace.
 * @user_ns: Its user namespace.
 * @cgroup_ns: Its cgroup namespace.
 * @uid: Invalid if the socket was opened by another user.
 * @gid: Likewise.
 * @sees_all: It has CAP_NET_ADMIN or the reader group, and so had the socket's opener.
 * @inspects_all: Both had CAP_SYS_PTRACE, which reads any environment and descriptor.
 * @mounts: What it sees.
 */
struct gpuio_viewer {
	struct pid_namespace *pid_ns;
	struct user_namespace *user_ns;
	struct cgroup_namespace *cgroup_ns;
	kuid_t uid;
	kgid_t gid;
	bool sees_all;
	bool inspects_all;
	struct gpuio_mounts mounts;
};

/* Describe the current task as the sender of @request. */
void gpuio_viewer_get(struct gpuio_viewer *viewer, const struct sk_buff *request);
void gpuio_viewer_put(struct gpuio_viewer *viewer);

static inline bool gpuio_owns(const struct gpuio_viewer *viewer, const struct gpuio_task_info *who)
{
	return uid_valid(who->owner) && uid_eq(viewer->uid, who->owner) &&
	       gid_valid(who->group) && gid_eq(viewer->gid, who->group);
}

static inline bool gpuio_may_see(const struct gpuio_viewer *viewer,
				 const struct gpuio_task_info *who)
{
	return viewer->sees_all || gpuio_owns(viewer, who);
}

/* Whether it may read the program's environment and the names of its files. */
static inline bool gpuio_may_inspect(const struct gpuio_viewer *viewer,
				     const struct gpuio_setup *setup)
{
	return viewer->inspects_all || (setup && gpuio_owns(viewer, &setup->who));
}

#endif /* GPUIO_ACCESS_H */
