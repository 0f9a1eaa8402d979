/* SPDX-License-Identifier: GPL-2.0 */
/* Who a task is. Everything here needs RCU. */
#ifndef GPUIO_TASK_INFO_H
#define GPUIO_TASK_INFO_H

#include <linux/sched.h>
#include <linux/uidgid.h>

/**
 * struct gpuio_task_info - What a record says of its subject.
 * @start_time: When it began.
 * @end_time: When it ended, or 0.
 * @cgroup_id: Where it is, or was last.
 * @uid: Its real user.
 * @owner: The user who may inspect it without privilege, if any.
 * @group: The group that this user must have.
 * @exit_code: A wait status, with @end_time.
 * @comm: Its name.
 */
struct gpuio_task_info {
	u64 start_time;
	u64 end_time;
	u64 cgroup_id;
	kuid_t uid;
	kuid_t owner;
	kgid_t group;
	u32 exit_code;
	char comm[TASK_COMM_LEN];
};

/* The thread that stands for a process: the leader, unless that has exited and another has not. */
struct task_struct *gpuio_live_thread(struct task_struct *task);

/* @task: from gpuio_live_thread(). @dumpable: from gpuio_task_dumpable(). */
void gpuio_describe_process(struct gpuio_task_info *who, struct task_struct *task, bool dumpable);

/* Turn a process's description into that of one of its threads. */
void gpuio_describe_thread(struct gpuio_task_info *who, struct task_struct *task);

/* Add to a process's description that it has just ended, with @task as its last thread. */
void gpuio_describe_end(struct gpuio_task_info *who, struct task_struct *task);

#endif /* GPUIO_TASK_INFO_H */
