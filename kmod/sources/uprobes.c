// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task.h>

#include "base/compat.h"
#include "library/call.h"
#include "sources/mappings.h"
#include "sources/uprobes.h"

#define probe_of(self)	container_of(self, struct gpuio_uprobe, consumer)

/* How long a process may hold its lock before it is taken to be stuck. Removing is tried again. */
#define PLACING_PATIENCE	HZ
#define REMOVING_PATIENCE	(HZ / 5)

bool gpuio_uprobes_are_stale(const struct gpuio_uprobe_set *set)
{
	struct timespec64 mtime = inode_get_mtime(set->inode);

	return i_size_read(set->inode) != set->size || !timespec64_equal(&mtime, &set->mtime);
}

/* Whether a task is to have these probes. Needs RCU. */
static bool takes(const struct gpuio_uprobe_set *set, struct task_struct *task)
{
	const struct gpuio_process *process = gpuio_process_find(task_tgid(task));
	enum gpuio_acct_cause cause;

	if (READ_ONCE(set->idle) ||
	    (set->job && !(process && READ_ONCE(process->role.job) == set->job)))
		return false;
	if (unlikely(READ_ONCE(task->ptrace) || gpuio_lasts(process, GPUIO_ACCT_CAUSE_DEBUGGED)))
		cause = GPUIO_ACCT_CAUSE_DEBUGGED;
	else if (unlikely(gpuio_inherited(task).opt_out))
		cause = GPUIO_ACCT_CAUSE_OPTED_OUT;
	else
		return true;
	gpuio_task_mark(task, GPUIO_CALLS, cause);
	if (set->probes->site.unnamed)
		gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY);
	return false;
}

/* It may have come by them through a fork, another's consumer, or a change of its own. */
static bool current_takes(const struct gpuio_uprobe_set *set)
{
	bool wanted;

	rcu_read_lock();
	wanted = takes(set, current);
	rcu_read_unlock();
	return wanted;
}

/* Needs RCU. Where this cannot tell, an address space loses each probe at its first hit. */
static struct task_struct *user_of(struct mm_struct *mm)
{
	if (mm == current->mm)
		return current;
#ifdef CONFIG_MEMCG
	return rcu_dereference(mm->owner);
#else
	return NULL;
#endif
}

/* Whether an address space gets the breakpoint. Every fork waits meanwhile. */
static bool filter(struct uprobe_consumer *self, GPUIO_UPROBE_MM)
{
	const struct gpuio_uprobe_set *set = probe_of(self)->set;
	struct task_struct *task;
	bool wanted;

	if (gpuio_uprobes_are_stale(set))
		return false;
	rcu_read_lock();
	task = user_of(mm);
	wanted = task ? takes(set, task) : !set->job && !READ_ONCE(set->idle);
	rcu_read_unlock();
	return wanted;
}

static int on_entry(struct uprobe_consumer *self, GPUIO_UPROBE_REGS)
{
	if (!current_takes(probe_of(self)->set))
		return UPROBE_HANDLER_REMOVE;
	gpuio_call_enter(&probe_of(self)->site, regs);
	return 0;
}

/* The return instruction is about to run, so the stack is as it was at the entry. */
static int on_exit(struct uprobe_consumer *self, GPUIO_UPROBE_REGS)
{
	gpuio_call_leave(&probe_of(self)->site, user_stack_pointer(regs), regs_return_value(regs));
	return current_takes(probe_of(self)->set) ? 0 : UPROBE_HANDLER_REMOVE;
}

int gpuio_uprobes_place(struct gpuio_uprobe_set *set)
{
	struct gpuio_uprobe *probe;

	WRITE_ONCE(set->idle, false);
	for (; set->nr_placed < set->count; set->nr_placed++) {
		if (!gpuio_mappers_are_free(set->inode, PLACING_PATIENCE))
			return -EBUSY;
		probe = &set->probes[set->nr_placed];
		probe->set = set;
		probe->consumer = (struct uprobe_consumer){
			.handler = probe->is_exit ? on_exit : on_entry,
			.filter = filter,
		};
		probe->uprobe = gpuio_uprobe_register(set->inode, probe->offset, &probe->consumer);
		if (IS_ERR(probe->uprobe))
			return PTR_ERR(probe->uprobe);
		/* Let the forks through that have waited for this one. */
		cond_resched();
	}
	return 0;
}

bool gpuio_uprobes_remove(struct gpuio_uprobe_set *set)
{
	struct gpuio_uprobe *probe;

	WRITE_ONCE(set->idle, true);
	while (set->nr_placed) {
		if (!gpuio_mappers_are_free(set->inode, REMOVING_PATIENCE))
			return false;
		probe = &set->probes[--set->nr_placed];
		gpuio_uprobe_unregister(probe->uprobe, set->inode, probe->offset, &probe->consumer);
		cond_resched();
	}
	return true;
}
