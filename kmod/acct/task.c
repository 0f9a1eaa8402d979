// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "acct/cgroup.h"
#include "acct/task.h"
#include "base/compat.h"
#include "base/gpu.h"
#include "base/memory.h"

DEFINE_HASHTABLE(gpuio_threads, GPUIO_TASK_BITS);
LIST_HEAD(gpuio_processes);
LIST_HEAD(gpuio_exited_threads);
LIST_HEAD(gpuio_ended_processes);

/* Under gpuio_links. */
DEFINE_HASHTABLE(gpuio_processes_by_pid, GPUIO_TASK_BITS);
static u64 last_serial;

/* kmalloc() would round an entry up by a third. */
static struct kmem_cache *process_cache;

struct gpuio_process *gpuio_process_find(const struct pid *pid)
{
	struct gpuio_process *process;

	hash_for_each_possible_rcu(gpuio_processes_by_pid, process, hash, gpuio_pid_key(pid),
				   lockdep_is_held(&gpuio_lock)) {
		if (process->pid == pid)
			return process;
	}
	return NULL;
}

struct gpuio_process *gpuio_process_get(struct task_struct *task, unsigned int payer)
{
	struct pid *pid = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
	struct gpuio_process *process = gpuio_process_find(pid);

	lockdep_assert_held(&gpuio_links);
	if (process || !pid)
		return process;

	process = gpuio_cache_alloc(process_cache, payer, GPUIO_GFP_HOOK);
	if (!process)
		return NULL;
	process->pid = get_pid(pid);
	process->payer = payer;
	/* Until a thread of its own says otherwise, it has no counts to hide. */
	process->dumpable = true;
	process->role.gpu = GPUIO_GPU_UNKNOWN;
	process->serial = ++last_serial;
	process->past = GPUIO_LEDGER(payer | GPUIO_PAYER_OVERDRAW);
	gpuio_io_time_init(&process->io_time, process->past.payer);
	INIT_LIST_HEAD(&process->threads);
	INIT_LIST_HEAD(&process->accounts);
	gpuio_registrations_init(&process->registrations, payer);

	list_add_tail_rcu(&process->all, &gpuio_processes);
	hash_add_rcu(gpuio_processes_by_pid, &process->hash, gpuio_pid_key(pid));
	return process;
}

/* Holds the structure but not its mappings. Replacing one needs interrupts on. */
static void hold_mm(struct gpuio_process *process, struct mm_struct *mm)
{
	unsigned long flags;

	if (!GPUIO_EXIT_FORGETS_DUMPABLE || READ_ONCE(process->mm) == mm)
		return;
	if (mm)
		mmgrab(mm);
	spin_lock_irqsave(&gpuio_links, flags);
	swap(process->mm, mm);
	spin_unlock_irqrestore(&gpuio_links, flags);
	if (mm)
		mmdrop(mm);
}

bool gpuio_process_dumpable(const struct gpuio_process *process)
{
	bool dumpable = READ_ONCE(process->dumpable);
	unsigned long flags;

	if (!GPUIO_EXIT_FORGETS_DUMPABLE)
		return dumpable;
	spin_lock_irqsave(&gpuio_links, flags);
	if (process->mm)
		dumpable = gpuio_mm_dumpable(process->mm);
	spin_unlock_irqrestore(&gpuio_links, flags);
	return dumpable;
}

static struct gpuio_thread *new_thread(void)
{
	struct gpuio_process *process = gpuio_process_get(current, gpuio_payer(current_cred()));
	struct gpuio_thread *thread;

	thread = process ? gpuio_alloc(sizeof(*thread), process->payer, GPUIO_GFP_HOOK) : NULL;
	if (!thread)
		return NULL;
	WRITE_ONCE(process->dumpable, current->mm && gpuio_task_dumpable(current, false));
	thread->task = current;
	thread->process = process;
	thread->serial = ++last_serial;
	thread->past = GPUIO_LEDGER(process->past.payer);
	gpuio_ledger_follow(&thread->past, &process->past);
	INIT_LIST_HEAD(&thread->accounts);

	list_add_tail_rcu(&thread->in_process, &process->threads);
	hash_add_rcu(gpuio_threads, &thread->hash, gpuio_task_key(current));
	return thread;
}

struct gpuio_thread *gpuio_thread_get(void)
{
	struct gpuio_thread *thread;
	unsigned long flags;

	rcu_read_lock();
	thread = gpuio_thread_find(current);
	if (unlikely(!thread) && gpuio_current_is_owner()) {
		spin_lock_irqsave(&gpuio_links, flags);
		thread = new_thread();
		spin_unlock_irqrestore(&gpuio_links, flags);
		if (thread && current->mm)
			hold_mm(thread->process, current->mm);
	}
	rcu_read_unlock();
	return thread;
}

void gpuio_task_gaps(struct task_struct *task, unsigned int payer, struct gpuio_gaps *gaps)
{
	struct gpuio_inherited inherited = gpuio_inherited(task);
	u64 start = task->group_leader->start_time, hooked = READ_ONCE(gpuio_hooked_time);

	if (start < hooked)
		gpuio_gaps_span(gaps, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_LATE_START, start,
				hooked);
	if (inherited.deferred_at > start)
		gpuio_gaps_span(gaps, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_DEFERRED, start,
				inherited.deferred_at);
	if (inherited.opt_out)
		gpuio_gaps_span(gaps, GPUIO_CALLS, GPUIO_ACCT_CAUSE_OPTED_OUT, start,
				GPUIO_ONGOING);
	gpuio_gaps_add_unplaced(gaps, start, payer);
}

void gpuio_process_end(struct gpuio_process *process, struct task_struct *task, bool dumpable)
{
	unsigned long flags;

	spin_lock_irqsave(&gpuio_links, flags);
	if (!process->ended) {
		gpuio_describe_process(&process->last, task, dumpable);
		gpuio_describe_end(&process->last, task);
		gpuio_task_gaps(task, process->payer, &process->gaps);
		/* The exit record wants its path. */
		if (gpuio_process_has_counts(process))
			gpuio_cgroup_get(task_dfl_cgroup(task), process->payer);
		list_add_tail(&process->after_end, &gpuio_ended_processes);
		/* Pairs with gpuio_process_info(). */
		smp_store_release(&process->ended, true);
	}
	spin_unlock_irqrestore(&gpuio_links, flags);
	if (gpuio_process_has_counts(process))
		gpuio_settle_soon();
	else
		gpuio_settle_later();
}

static void forget_file(struct gpuio_thread *thread)
{
	gpuio_file_release(thread->open.entry);
	thread->open = (struct gpuio_open_file){};
}

static void forget_setups(struct gpuio_process *process)
{
	gpuio_setup_put(xchg(&process->setup, NULL));
	gpuio_setup_put(xchg(&process->owner, NULL));
}

void gpuio_thread_end(struct gpuio_thread *thread)
{
	unsigned long flags;

	forget_file(thread);
	spin_lock_irqsave(&gpuio_links, flags);
	hash_del_rcu(&thread->hash);
	WRITE_ONCE(thread->task, NULL);
	list_add_tail(&thread->exited, &gpuio_exited_threads);
	spin_unlock_irqrestore(&gpuio_links, flags);
	gpuio_settle_later();
}

/* An account outlasts a change of user, which a launcher follows with an exec. */
static void note_user(struct task_struct *task)
{
	unsigned long flags;

	spin_lock_irqsave(&gpuio_links, flags);
	gpuio_cgroup_add_user(gpuio_cgroup_find(cgroup_id(task_dfl_cgroup(task))),
			      gpuio_user(__task_cred(task)));
	spin_unlock_irqrestore(&gpuio_links, flags);
}

/* The counts stay. What the old program had registered does not. */
void gpuio_process_exec(struct gpuio_process *process, struct task_struct *task)
{
	struct gpuio_thread *thread = gpuio_thread_find(task);

	gpuio_registrations_discard(&process->registrations);
	forget_setups(process);
	WRITE_ONCE(process->used_fastpath, false);
	WRITE_ONCE(process->dumpable, gpuio_task_dumpable(task, false));
	hold_mm(process, task->mm);
	if (thread) {
		forget_file(thread);
		note_user(task);
	}
	gpuio_settle_later();
}

void gpuio_tasks_forget_registrations(unsigned long kinds)
{
	struct gpuio_process *process;

	mutex_lock(&gpuio_reaper_lock);
	gpuio_for_each(process, &gpuio_processes, all)
		gpuio_registrations_clear(&process->registrations, kinds);
	mutex_unlock(&gpuio_reaper_lock);
}

void gpuio_process_strip(struct gpuio_process *process)
{
	hold_mm(process, NULL);
	forget_setups(process);
	gpuio_registrations_free(&process->registrations);
}

void gpuio_thread_free(struct gpuio_thread *thread)
{
	spin_lock_irq(&gpuio_links);
	list_del_rcu(&thread->in_process);
	spin_unlock_irq(&gpuio_links);

	gpuio_ledger_free(&thread->past);
	if (thread->io.frames)
		gpuio_free(thread->io.frames, GPUIO_FRAMES_SIZE, thread->process->payer);
	gpuio_uncharge(sizeof(*thread), thread->process->payer);
	kfree_rcu(thread, rcu);
}

static void free_process_rcu(struct rcu_head *head)
{
	kmem_cache_free(process_cache, container_of(head, struct gpuio_process, rcu));
}

void gpuio_process_free(struct gpuio_process *process)
{
	spin_lock_irq(&gpuio_links);
	hash_del_rcu(&process->hash);
	list_del_rcu(&process->all);
	spin_unlock_irq(&gpuio_links);

	gpuio_process_strip(process);
	gpuio_ledger_free(&process->past);
	gpuio_io_time_free(&process->io_time);
	gpuio_files_free(process->files);
	put_pid(process->pid);
	gpuio_cache_uncharge(process_cache, process->payer);
	call_rcu(&process->rcu, free_process_rcu);
}

int gpuio_tasks_init(void)
{
	process_cache = KMEM_CACHE(gpuio_process, 0);
	return process_cache ? 0 : -ENOMEM;
}

void gpuio_tasks_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(process_cache);
}
