/* SPDX-License-Identifier: GPL-2.0 */
/* Who a task is, who is asking, and whether the one may see the other. */
#ifndef GPUIO_IDENTITY_H
#define GPUIO_IDENTITY_H

#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <linux/skbuff.h>

/**
 * struct gpuio_identity - What a record says of its subject.
 * @start_time: When it began.
 * @end_time: When it ended, or 0.
 * @cgroup_id: Where it is, or was last.
 * @uid: Its real user.
 * @owner: The user who may inspect it without privilege, if any.
 * @group: The group that this user must have.
 * @exit_code: A wait status, with @end_time.
 * @comm: Its name.
 */
struct gpuio_identity {
	u64 start_time;
	u64 end_time;
	u64 cgroup_id;
	kuid_t uid;
	kuid_t owner;
	kgid_t group;
	u32 exit_code;
	char comm[TASK_COMM_LEN];
};

/**
 * struct gpuio_viewer - The sender of a request.
 * @pid_ns: Its PID namespace.
 * @user_ns: Its user namespace.
 * @uid: Invalid if the socket was opened by another user.
 * @gid: Likewise.
 * @sees_all: It has CAP_NET_ADMIN or the reader group, and so had the socket's opener.
 */
struct gpuio_viewer {
	struct pid_namespace *pid_ns;
	struct user_namespace *user_ns;
	kuid_t uid;
	kgid_t gid;
	bool sees_all;
};

/**
 * gpuio_identify() - Describe a process. Needs RCU.
 * @who: The result.
 * @task: The thread that stands for it; see gpuio_live_thread().
 * @dumpable: From gpuio_task_dumpable().
 */
void gpuio_identify(struct gpuio_identity *who, struct task_struct *task, bool dumpable);

/**
 * gpuio_identify_thread() - Turn a process's description into a thread's. Needs RCU.
 * @who: From gpuio_identify().
 * @task: The thread.
 */
void gpuio_identify_thread(struct gpuio_identity *who, struct task_struct *task);

/**
 * gpuio_identify_end() - Add to a description that the process has just ended. Needs RCU.
 * @who: From gpuio_identify().
 * @task: Its last thread.
 */
void gpuio_identify_end(struct gpuio_identity *who, struct task_struct *task);

/**
 * gpuio_live_thread() - Pick the thread that stands for a process. Needs RCU.
 * @task: Any of its threads.
 *
 * Return: The leader, unless that has exited and another has not.
 */
struct task_struct *gpuio_live_thread(struct task_struct *task);

/**
 * gpuio_viewer_get() - Describe the current task as the sender of a request.
 * @viewer: The result, for gpuio_viewer_put().
 * @request: The request.
 */
void gpuio_viewer_get(struct gpuio_viewer *viewer, const struct sk_buff *request);
void gpuio_viewer_put(struct gpuio_viewer *viewer);

static inline bool gpuio_may_see(const struct gpuio_viewer *viewer,
				 const struct gpuio_identity *who)
{
	return viewer->sees_all || (uid_valid(who->owner) && uid_eq(viewer->uid, who->owner) &&
				    gid_valid(who->group) && gid_eq(viewer->gid, who->group));
}

#endif /* GPUIO_IDENTITY_H */
