// SPDX-License-Identifier: GPL-2.0

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <trace/events/sched.h>

#include "account.h"
#include "cgroup.h"
#include "client.h"
#include "compat.h"
#include "op.h"
#include "reaper.h"
#include "task.h"
#include "totals.h"
#include "tracepoint.h"
#include "watch.h"

DEFINE_HASHTABLE(gpuio_threads, GPUIO_TASK_BITS);
LIST_HEAD(gpuio_processes);

/* Under gpuio_links. */
static DEFINE_HASHTABLE(by_pid, GPUIO_TASK_BITS);
static LIST_HEAD(exited_threads);
static LIST_HEAD(ended_processes);
static u64 last_serial;

/* Under gpuio_lock. */
static LIST_HEAD(settled_processes);
static u64 last_dump_of_changes;
static u64 forgotten_until;

struct gpuio_process *gpuio_process_find(const struct pid *pid)
{
	struct gpuio_process *process;

	hash_for_each_possible_rcu(by_pid, process, hash, (unsigned long)pid,
				   lockdep_is_held(&gpuio_lock)) {
		if (process->pid == pid)
			return process;
	}
	return NULL;
}

static struct gpuio_process *get_process(struct task_struct *task, unsigned int payer)
{
	struct pid *pid = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
	struct gpuio_process *process = gpuio_process_find(pid);

	lockdep_assert_held(&gpuio_links);
	if (process || !pid)
		return process;

	process = gpuio_alloc(sizeof(*process), payer, GPUIO_GFP_HOOK);
	if (!process)
		return NULL;
	process->pid = get_pid(pid);
	process->payer = payer;
	/* Until a thread of its own says otherwise, it has no counts to hide. */
	process->dumpable = true;
	process->serial = ++last_serial;
	process->past = GPUIO_LEDGER(payer | GPUIO_PAYER_OVERDRAW);
	INIT_LIST_HEAD(&process->threads);
	gpuio_objects_init(&process->objects, payer);
	gpuio_pool_init(&process->pool);
	gpuio_batches_init(&process->batches);

	list_add_tail_rcu(&process->all, &gpuio_processes);
	hash_add_rcu(by_pid, &process->hash, (unsigned long)pid);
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
	struct gpuio_process *process = get_process(current, gpuio_payer(current_cred()));
	struct gpuio_thread *thread;

	thread = process ? gpuio_alloc(sizeof(*thread), process->payer, GPUIO_GFP_HOOK) : NULL;
	if (!thread)
		return NULL;
	WRITE_ONCE(process->dumpable, current->mm && gpuio_task_dumpable(current, false));
	thread->task = current;
	thread->process = process;
	thread->serial = ++last_serial;
	thread->past = GPUIO_LEDGER(process->past.payer);
	INIT_LIST_HEAD(&thread->accounts);
	spin_lock_init(&thread->call.lock);

	list_add_tail_rcu(&thread->in_process, &process->threads);
	hash_add_rcu(gpuio_threads, &thread->hash, (unsigned long)current);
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

/* Needs RCU. Calling it twice does no harm. */
static void end_process(struct gpuio_process *process, struct task_struct *task, bool dumpable)
{
	unsigned long flags;

	spin_lock_irqsave(&gpuio_links, flags);
	if (!process->ended) {
		gpuio_identify(&process->last, task, dumpable);
		gpuio_identify_end(&process->last, task);
		gpuio_task_gaps(task, process->payer, &process->gaps);
		/* The exit record wants its path. */
		if (process->did_io)
			gpuio_cgroup_get(task_dfl_cgroup(task), process->payer);
		list_add_tail(&process->after_end, &ended_processes);
		/* Pairs with gpuio_process_identify(). */
		smp_store_release(&process->ended, true);
	}
	spin_unlock_irqrestore(&gpuio_links, flags);
	gpuio_reaper_kick();
}

static bool marked_already(struct task_struct *task, unsigned int path, unsigned int cause)
{
	struct gpuio_cgroup *cgroup = gpuio_cgroup_find(cgroup_id(task_dfl_cgroup(task)));
	struct gpuio_process *process = gpuio_process_find(task_tgid(task));

	return process && gpuio_gaps_have(&process->gaps, path, cause) &&
	       cgroup && gpuio_gaps_have(&cgroup->gaps, path, cause);
}

static void mark(struct task_struct *task, unsigned int path, unsigned int cause)
{
	unsigned int payer = gpuio_payer(__task_cred(task));
	struct gpuio_process *process = NULL;
	struct gpuio_cgroup *cgroup;
	u64 now = gpuio_now();
	unsigned long flags;

	spin_lock_irqsave(&gpuio_links, flags);
	cgroup = gpuio_cgroup_get(task_dfl_cgroup(task), payer);
	if (cgroup)
		gpuio_gaps_mark(&cgroup->gaps, path, cause, now);
	else
		gpuio_coverage_unplaced(path, GPUIO_PAYER_NONE);

	if (!(task->flags & PF_KTHREAD))
		process = get_process(task, payer);
	if (process) {
		gpuio_gaps_mark(&process->gaps, path, cause, now);
		gpuio_process_touch(process, now);
	} else if (!(task->flags & PF_KTHREAD)) {
		gpuio_coverage_unplaced(path, payer);
	}
	spin_unlock_irqrestore(&gpuio_links, flags);

	/* Either on_exit() finds a new record, or this finds that it has run. */
	smp_mb();
	if (process && !atomic_read(&task->signal->live))
		end_process(process, task, gpuio_process_dumpable(process));
}

void gpuio_task_mark(struct task_struct *task, unsigned int path, enum gpuio_acct_cause cause)
{
	rcu_read_lock();
	if (!marked_already(task, path, cause))
		mark(task, path, cause);
	rcu_read_unlock();
}

static void end_thread(struct gpuio_thread *thread)
{
	unsigned long flags;

	gpuio_call_abandon(thread, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);

	spin_lock_irqsave(&gpuio_links, flags);
	hash_del_rcu(&thread->hash);
	WRITE_ONCE(thread->task, NULL);
	list_add_tail(&thread->exited, &exited_threads);
	spin_unlock_irqrestore(&gpuio_links, flags);
	gpuio_reaper_kick();
}

static void on_exit(void *data, GPUIO_EXIT_ARGS)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	rcu_read_lock();
	thread = gpuio_thread_find(task);
	if (unlikely(thread))
		end_thread(thread);

	if (gpuio_exit_is_last(task)) {
		process = gpuio_process_find(task_tgid(task));
		if (unlikely(process))
			end_process(process, task,
				    gpuio_task_dumpable(task, gpuio_process_dumpable(process)));
		gpuio_watches_exit(task);
	}
	rcu_read_unlock();
}

/* The counts stay. What the old program had open or begun does not. */
static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(task));
	if (unlikely(process)) {
		thread = gpuio_thread_find(task);
		if (thread)
			gpuio_call_abandon(thread, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);
		gpuio_batches_abandon(process, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);
		gpuio_objects_clear(&process->objects, GPUIO_ALL_OBJECTS);
		WRITE_ONCE(process->dumpable, gpuio_task_dumpable(task, false));
		hold_mm(process, task->mm);
	}
	rcu_read_unlock();
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	gpuio_watches_fork(parent, child);
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(sched_process_exit, on_exit),
	GPUIO_TRACEPOINT(sched_process_exec, on_exec),
	GPUIO_TRACEPOINT(sched_process_fork, on_fork),
	{}
};

static void free_thread(struct gpuio_thread *thread)
{
	spin_lock_irq(&gpuio_links);
	list_del_rcu(&thread->in_process);
	spin_unlock_irq(&gpuio_links);

	gpuio_ledger_free(&thread->past);
	gpuio_uncharge(sizeof(*thread), thread->process->payer);
	kfree_rcu(thread, rcu);
}

static void free_process(struct gpuio_process *process)
{
	spin_lock_irq(&gpuio_links);
	hash_del_rcu(&process->hash);
	list_del_rcu(&process->all);
	spin_unlock_irq(&gpuio_links);

	hold_mm(process, NULL);
	gpuio_objects_free(&process->objects);
	gpuio_ledger_free(&process->past);
	put_pid(process->pid);
	gpuio_uncharge(sizeof(*process), process->payer);
	kfree_rcu(process, rcu);
}

static bool fold_thread(struct gpuio_thread *thread)
{
	struct gpuio_account *account, *next;

	list_for_each_entry_safe(account, next, &thread->accounts, in_thread)
		gpuio_account_fold(account);
	return list_empty(&thread->accounts);
}

static int read_final(void *process, struct gpuio_record *record)
{
	return gpuio_process_read(process, record) ?:
	       gpuio_cgroup_read_path(record->who.cgroup_id, record);
}

static void settle(struct gpuio_process *process)
{
	hold_mm(process, NULL);
	gpuio_objects_free(&process->objects);
	gpuio_gaps_add_global(&process->last_gaps, process->last.start_time);
	gpuio_process_touch(process, gpuio_now());
	process->settled = true;
	list_move_tail(&process->after_end, &settled_processes);
	if (process->did_io)
		gpuio_clients_notify(GPUIO_ACCT_CMD_EXIT_NTF, process->pid, read_final, process);
}

bool gpuio_tasks_settle(void)
{
	struct gpuio_process *process, *next_process;
	struct gpuio_thread *thread, *next_thread;
	LIST_HEAD(processes);
	LIST_HEAD(threads);
	bool waiting;

	spin_lock_irq(&gpuio_links);
	list_splice_init(&exited_threads, &threads);
	list_splice_init(&ended_processes, &processes);
	spin_unlock_irq(&gpuio_links);

	list_for_each_entry(process, &processes, after_end)
		gpuio_batches_abandon(process, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);

	list_for_each_entry_safe(thread, next_thread, &threads, exited) {
		if (fold_thread(thread)) {
			list_del(&thread->exited);
			free_thread(thread);
		}
		cond_resched();
	}
	list_for_each_entry_safe(process, next_process, &processes, after_end) {
		if (list_empty(&process->threads))
			settle(process);
		cond_resched();
	}

	waiting = !list_empty(&threads) || !list_empty(&processes);
	spin_lock_irq(&gpuio_links);
	list_splice(&threads, &exited_threads);
	list_splice(&processes, &ended_processes);
	spin_unlock_irq(&gpuio_links);
	return waiting;
}

void gpuio_tasks_sweep(u64 expire_before)
{
	bool remember = last_dump_of_changes > expire_before &&
			gpuio_memory_used() < gpuio_memory_limit() / 4;
	struct gpuio_process *process, *next;

	list_for_each_entry_safe(process, next, &settled_processes, after_end) {
		cond_resched();
		/* A zombie can still be asked for by its PID. */
		if (pid_has_task(process->pid, PIDTYPE_PID) || gpuio_watched(process->pid))
			continue;
		if (process->did_io) {
			if (remember && process->changed > expire_before)
				continue;
			forgotten_until = max(forgotten_until, process->changed);
		}
		list_del(&process->after_end);
		free_process(process);
	}
}

bool gpuio_tasks_remember(u64 since)
{
	last_dump_of_changes = gpuio_now();
	return !since || since > forgotten_until;
}

int gpuio_tasks_init(void)
{
	return gpuio_tracepoints_attach(tracepoints);
}

void gpuio_tasks_exit(void)
{
	gpuio_tracepoints_detach(tracepoints);
}

void gpuio_tasks_free(void)
{
	struct gpuio_process *process, *next_process;
	struct gpuio_thread *thread, *next_thread;
	struct gpuio_account *account, *next;

	list_for_each_entry_safe(process, next_process, &gpuio_processes, all) {
		list_for_each_entry_safe(thread, next_thread, &process->threads, in_process) {
			list_for_each_entry_safe(account, next, &thread->accounts, in_thread)
				gpuio_account_free(account);
			free_thread(thread);
		}
		free_process(process);
		cond_resched();
	}
}
