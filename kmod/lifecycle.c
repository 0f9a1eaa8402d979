// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <trace/events/cgroup.h>
#include <trace/events/sched.h>

#include "acct/gap.h"
#include "acct/role.h"
#include "base/compat.h"
#include "base/tracepoint.h"
#include "library/call.h"
#include "lifecycle.h"
#include "query/watch.h"

static void on_exit(void *data, GPUIO_EXIT_ARGS)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;
	bool dumpable;

	rcu_read_lock();
	thread = gpuio_thread_find(task);
	if (unlikely(thread)) {
		gpuio_calls_end(thread);
		gpuio_thread_end(thread);
	}

	if (gpuio_exit_is_last(task)) {
		process = gpuio_process_find(task_tgid(task));
		if (unlikely(process)) {
			dumpable = gpuio_task_dumpable(task, gpuio_process_dumpable(process));
			gpuio_program_end(process);
			gpuio_registrations_discard(&process->registrations);
			gpuio_lasting_exit(process);
			gpuio_process_end(process, task, dumpable);
		}
		gpuio_watches_exit(task);
	}
	rcu_read_unlock();
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(task));
	if (unlikely(process)) {
		thread = gpuio_thread_find(task);
		if (thread)
			gpuio_calls_end(thread);
		gpuio_program_end(process);
		gpuio_lasting_exec(process);
		gpuio_process_exec(process, task);
		gpuio_role_exec(process);
		gpuio_watches_exec(task);
	}
	rcu_read_unlock();
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	rcu_read_lock();
	gpuio_lasting_fork(child);
	gpuio_role_fork(child);
	gpuio_watches_fork(parent, child);
	rcu_read_unlock();
}

static void on_move(void *data, struct cgroup *to, const char *path, struct task_struct *task,
		    bool whole_process)
{
	rcu_read_lock();
	if (whole_process || thread_group_leader(task))
		gpuio_lasting_move(task, to);
	rcu_read_unlock();
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(sched_process_exit, on_exit),
	GPUIO_TRACEPOINT(sched_process_exec, on_exec),
	GPUIO_TRACEPOINT(sched_process_fork, on_fork),
	GPUIO_TRACEPOINT(cgroup_attach_task, on_move),
	{}
};

int gpuio_lifecycle_init(void)
{
	return gpuio_tracepoints_attach(tracepoints);
}

void gpuio_lifecycle_exit(void)
{
	gpuio_tracepoints_detach(tracepoints);
}
