// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task.h>

#include "base/compat.h"
#include "library/call.h"
#include "library/slice.h"
#include "sources/uprobes.h"

#define probe_of(self)	container_of(self, struct gpuio_uprobe, consumer)

bool gpuio_uprobes_are_stale(const struct gpuio_uprobe_set *set)
{
	struct timespec64 mtime = inode_get_mtime(set->inode);

	return i_size_read(set->inode) != set->size || !timespec64_equal(&mtime, &set->mtime);
}

static bool opted_out(struct task_struct *task)
{
	if (likely(!gpuio_inherited(task).opt_out))
		return false;
	gpuio_task_mark(task, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OPTED_OUT);
	return true;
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
	struct task_struct *task;
	bool wanted;

	if (gpuio_uprobes_are_stale(probe_of(self)->set))
		return false;
	if (gpuio_is_slice(probe_of(self)->site.function) && mm == current->mm &&
	    gpuio_slice_use(false) == GPUIO_SLICES_NEVER)
		return false;
	rcu_read_lock();
	task = user_of(mm);
	wanted = !task || !opted_out(task);
	rcu_read_unlock();
	return wanted;
}

static int on_entry(struct uprobe_consumer *self, GPUIO_UPROBE_REGS)
{
	/* It has opted out since it mapped the library, or was forked by one that had not. */
	if (opted_out(current))
		return UPROBE_HANDLER_REMOVE;
	gpuio_call_enter(&probe_of(self)->site, regs);
	return 0;
}

/* The return instruction is about to run, so the stack is as it was at the entry. */
static int on_exit(struct uprobe_consumer *self, GPUIO_UPROBE_REGS)
{
	gpuio_call_leave(&probe_of(self)->site, user_stack_pointer(regs), regs_return_value(regs));
	return opted_out(current) ? UPROBE_HANDLER_REMOVE : 0;
}

/* Before or after the library's call of pread() or pwrite(). */
static int on_slice(struct uprobe_consumer *self, GPUIO_UPROBE_REGS)
{
	enum gpuio_slice_use use = gpuio_slice_use(true);
	struct gpuio_uprobe *probe = probe_of(self);

	if (use == GPUIO_SLICES_NEVER || opted_out(current))
		return UPROBE_HANDLER_REMOVE;
	if (use == GPUIO_SLICES_NOT_YET)
		return 0;
	if (probe->is_exit)
		gpuio_call_leave(&probe->site, user_stack_pointer(regs), regs_return_value(regs));
	else
		gpuio_call_enter(&probe->site, regs);
	return 0;
}

/* Only for GPUIO_ACCT_ENDING_RETURN_PROBE. On x86 the return address has been popped. */
static int on_return(struct uprobe_consumer *self, unsigned long function, GPUIO_UPROBE_REGS)
{
	unsigned long popped = IS_ENABLED(CONFIG_X86) ? sizeof(long) : 0;

	gpuio_call_leave(&probe_of(self)->site, user_stack_pointer(regs) - popped,
			 regs_return_value(regs));
	return 0;
}

int gpuio_uprobes_place(struct gpuio_uprobe_set *set)
{
	struct gpuio_uprobe *probe;
	bool has_slices = false;

	for (probe = set->probes; probe < set->probes + set->count; probe++)
		has_slices |= gpuio_is_slice(probe->site.function);

	for (; set->nr_placed < set->count; set->nr_placed++) {
		probe = &set->probes[set->nr_placed];
		probe->set = set;
		probe->site.has_slices = has_slices;
		probe->consumer = (struct uprobe_consumer){
			.handler = probe->is_exit ? on_exit : on_entry,
			.filter = filter,
		};
		if (gpuio_is_slice(probe->site.function))
			probe->consumer.handler = on_slice;
		else if (!probe->is_exit && probe->site.ending == GPUIO_ACCT_ENDING_RETURN_PROBE)
			probe->consumer.ret_handler = on_return;
		probe->uprobe = gpuio_uprobe_register(set->inode, probe->offset, &probe->consumer);
		if (IS_ERR(probe->uprobe))
			return PTR_ERR(probe->uprobe);
		/* Let the forks through that have waited for this one. */
		cond_resched();
	}
	return 0;
}

void gpuio_uprobes_remove(struct gpuio_uprobe_set *set)
{
	struct gpuio_uprobe *probe;

	while (set->nr_placed) {
		probe = &set->probes[--set->nr_placed];
		gpuio_uprobe_unregister(probe->uprobe, set->inode, probe->offset, &probe->consumer);
		cond_resched();
	}
}
