// SPDX-License-Identifier: GPL-2.0

#include "base/compat.h"
#include "query/task_totals.h"

#define WITHOUT_PROBES	(BIT(GPUIO_ACCT_CAUSE_OPTED_OUT) | BIT(GPUIO_ACCT_CAUSE_DEBUGGED) | \
			 BIT(GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY))

bool gpuio_process_info(struct pid *pid, struct gpuio_process *process,
			struct gpuio_task_info *who, struct gpuio_gaps *gaps)
{
	struct task_struct *task;
	bool dumpable, ended;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	/* A process has ended before its last task is gone. */
	smp_rmb();
	/* Pairs with gpuio_process_end(). */
	ended = process && smp_load_acquire(&process->ended);
	if (ended) {
		*who = process->last;
		if (!process->settled)
			who->end_time = 0;
	} else if (task) {
		task = gpuio_live_thread(task);
		dumpable = gpuio_task_dumpable(task, !process || gpuio_process_dumpable(process));
		if (process && dumpable != READ_ONCE(process->dumpable))
			WRITE_ONCE(process->dumpable, dumpable);
		gpuio_describe_process(who, task, dumpable);
		gpuio_task_gaps(task, process ? process->payer : gpuio_payer(__task_cred(task)),
				gaps);
	}
	rcu_read_unlock();

	if (process)
		gpuio_gaps_merge(gaps, &process->gaps);
	return ended || task;
}

int gpuio_process_sum(struct gpuio_process *process, struct gpuio_record *record)
{
	return gpuio_record_add_owner(record, &process->past, &process->accounts,
				      GPUIO_OWNER_PROCESS);
}

/* All but the counts. */
static int describe(struct pid *pid, struct gpuio_process *process, struct gpuio_record *record)
{
	struct gpuio_gaps *gaps = &record->gaps;

	record->is_task = true;
	record->pid = pid_nr_ns(pid, record->viewer->pid_ns);
	if (!record->pid || !gpuio_process_info(pid, process, &record->who, gaps))
		return -ESRCH;
	if (!gpuio_may_see(record->viewer, &record->who))
		return -EPERM;

	if (!process || !process->settled)
		gpuio_gaps_add_global(gaps, record->who.start_time);

	if (gaps->causes[GPUIO_CALLS] & WITHOUT_PROBES &&
	    !(process && READ_ONCE(process->uses_library)))
		clear_bit(GPUIO_MEASURED, &gaps->causes[GPUIO_CALLS]);
	return 0;
}

static int add_gauges(struct gpuio_process *process, struct gpuio_record *record)
{
	if (!(record->want & GPUIO_ACCT_WANT_DETAILS) || READ_ONCE(process->ended))
		return 0;
	return gpuio_registrations_sum(&process->registrations, &record->sum, record->want);
}

int gpuio_process_read(struct gpuio_process *process, struct gpuio_record *record)
{
	int err;

	process->readers++;
	err = describe(process->pid, process, record) ?: add_gauges(process, record) ?:
	      gpuio_process_sum(process, record) ?:
	      gpuio_record_add_time(record, &process->io_time);
	process->readers--;
	return err;
}

int gpuio_pid_read(struct pid *pid, struct gpuio_record *record)
{
	struct gpuio_process *process = gpuio_process_find(pid);

	return process ? gpuio_process_read(process, record) : describe(pid, NULL, record);
}

int gpuio_thread_read(struct task_struct *task, struct gpuio_record *record)
{
	struct pid *pid = get_task_pid(task, PIDTYPE_TGID);
	struct gpuio_thread *thread = gpuio_thread_find(task);
	int err = pid ? describe(pid, gpuio_process_find(pid), record) : -ESRCH;

	put_pid(pid);
	if (err)
		return err;
	/* Its own share is gone with it, and zero would be wrong. */
	if (!thread && READ_ONCE(task->flags) & PF_EXITING)
		return -ESRCH;

	rcu_read_lock();
	record->tid = pid_alive(task) ? task_pid_nr_ns(task, record->viewer->pid_ns) : 0;
	if (record->tid)
		gpuio_describe_thread(&record->who, task);
	rcu_read_unlock();
	if (!record->tid)
		return -ESRCH;

	if (!thread)
		return 0;
	return gpuio_record_add_owner(record, &thread->past, &thread->accounts, GPUIO_OWNER_THREAD);
}

static int has_changed(struct gpuio_account *account, void *since)
{
	u64 changed;

	/* The lock waits for a change whose time has been taken. */
	spin_lock_irq(&account->lock);
	changed = account->changed;
	spin_unlock_irq(&account->lock);
	return changed >= *(u64 *)since;
}

static bool belongs_in_dump(struct gpuio_process *process, u64 since, u32 want)
{
	bool changed;

	if (!READ_ONCE(process->did_io) &&
	    !(want & GPUIO_ACCT_WANT_BYPASS && READ_ONCE(process->bypassed)))
		return false;
	if (!since)
		return !process->settled || pid_has_task(process->pid, PIDTYPE_PID);

	process->readers++;
	changed = gpuio_walk_list(&process->accounts, GPUIO_OWNER_PROCESS, has_changed, &since);
	process->readers--;
	return changed || READ_ONCE(process->changed) >= since;
}

int gpuio_process_read_next(struct gpuio_cursor *cursor, u64 since, struct gpuio_record *record)
{
	struct gpuio_process *process = gpuio_process_find((void *)(unsigned long)cursor->key);
	struct list_head *at = &gpuio_processes;

	if (process && process->serial <= cursor->serial)
		at = &process->all;
	process = list_next_or_null_rcu(&gpuio_processes, at, struct gpuio_process, all);
	if (!process)
		return -ENOENT;
	if (!gpuio_cursor_step(cursor, process->serial, (unsigned long)process->pid) ||
	    !belongs_in_dump(process, since, record->want))
		return -ESRCH;
	gpuio_record_reset(record);
	return gpuio_process_read(process, record);
}

/* A thread that has exited cannot be found again, so the cursor stops only at live ones. */
static struct task_struct *next_live_thread(struct gpuio_process *process,
					    struct gpuio_cursor *cursor, u32 want, bool *wanted)
{
	struct gpuio_thread *thread = cursor->key ?
				      gpuio_thread_find((void *)(unsigned long)cursor->key) : NULL;
	struct list_head *at = &process->threads;
	struct task_struct *task = NULL;

	if (thread && thread->process == process && thread->serial <= cursor->serial)
		at = &thread->in_process;

	rcu_read_lock();
	while (!task && (thread = list_next_or_null_rcu(&process->threads, at, typeof(*thread),
							in_process))) {
		task = READ_ONCE(thread->task);
		at = &thread->in_process;
	}
	if (task) {
		get_task_struct(task);
		*wanted = gpuio_cursor_step(cursor, thread->serial, (unsigned long)task) &&
			  (READ_ONCE(thread->did_io) ||
			   (want & GPUIO_ACCT_WANT_BYPASS && READ_ONCE(thread->bypassed)));
	}
	rcu_read_unlock();
	return task;
}

int gpuio_thread_read_next(struct pid *pid, struct gpuio_cursor *cursor,
			   struct gpuio_record *record)
{
	struct gpuio_process *process = gpuio_process_find(pid);
	struct task_struct *task;
	bool wanted;
	int err;

	task = process ? next_live_thread(process, cursor, record->want, &wanted) : NULL;
	if (!task)
		return -ENOENT;
	gpuio_record_reset(record);
	err = wanted ? gpuio_thread_read(task, record) : -ESRCH;
	put_task_struct(task);
	return err;
}
