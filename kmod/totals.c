// SPDX-License-Identifier: GPL-2.0

#include "account.h"
#include "cgroup.h"
#include "compat.h"
#include "totals.h"

void gpuio_task_gaps(struct task_struct *task, unsigned int payer, struct gpuio_gaps *gaps)
{
	struct gpuio_heritage heritage = gpuio_heritage(task);
	u64 start = task->group_leader->start_time;

	if (start < READ_ONCE(gpuio_hooked_time))
		gpuio_gaps_mark(gaps, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_LATE_START, start);
	if (heritage.deferred_at > start)
		gpuio_gaps_mark(gaps, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_DEFERRED, start);
	if (heritage.opt_out)
		gpuio_gaps_mark(gaps, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OPTED_OUT, start);
	gpuio_gaps_add_unplaced(gaps, start, payer);
}

bool gpuio_process_identify(struct pid *pid, struct gpuio_process *process,
			    struct gpuio_identity *who, struct gpuio_gaps *gaps)
{
	struct task_struct *task;
	bool dumpable, ended;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	/* A process has ended before its last task is gone. */
	smp_rmb();
	/* Pairs with end_process(). */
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
		gpuio_identify(who, task, dumpable);
		gpuio_task_gaps(task, process ? process->payer : gpuio_payer(__task_cred(task)),
				gaps);
	}
	rcu_read_unlock();

	if (process)
		gpuio_gaps_merge(gaps, &process->gaps);
	return ended || task;
}

static int add_accounts(struct gpuio_thread *thread, struct gpuio_ledger *sum, u32 want)
{
	struct gpuio_account *account;
	int err;

	gpuio_for_each(account, &thread->accounts, in_thread) {
		err = gpuio_account_sum(account, sum, want);
		if (err)
			return err;
	}
	return 0;
}

int gpuio_process_sum(struct gpuio_process *process, struct gpuio_ledger *sum, u32 want)
{
	struct gpuio_thread *thread;
	int err;

	gpuio_for_each(thread, &process->threads, in_process) {
		err = add_accounts(thread, sum, want);
		if (err)
			return err;
	}
	return process->past.newest ? gpuio_ledger_merge(sum, &process->past, want) : 0;
}

/* All but the counts. */
static int describe(struct pid *pid, struct gpuio_process *process, struct gpuio_record *record)
{
	struct gpuio_gaps *gaps = &record->gaps;

	record->is_task = true;
	record->pid = pid_nr_ns(pid, record->viewer->pid_ns);
	if (!record->pid || !gpuio_process_identify(pid, process, &record->who, gaps))
		return -ESRCH;
	if (!gpuio_may_see(record->viewer, &record->who))
		return -EPERM;

	if (process && process->settled)
		gpuio_gaps_merge(gaps, &process->last_gaps);
	else
		gpuio_gaps_add_global(gaps, record->who.start_time);

	if (gpuio_gaps_have(gaps, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OPTED_OUT) &&
	    !(process && READ_ONCE(process->uses_library)))
		clear_bit(GPUIO_MEASURED, &gaps->causes[GPUIO_ACCT_PATH_FALLBACK]);
	return 0;
}

static int add_gauges(struct gpuio_process *process, struct gpuio_record *record)
{
	if (!(record->want & GPUIO_ACCT_WANT_DETAILS) || READ_ONCE(process->ended))
		return 0;
	return gpuio_objects_sum(&process->objects, &record->sum, record->want);
}

int gpuio_process_read(struct gpuio_process *process, struct gpuio_record *record)
{
	return describe(process->pid, process, record) ?:
	       gpuio_process_sum(process, &record->sum, record->want) ?:
	       add_gauges(process, record);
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
		gpuio_identify_thread(&record->who, task);
	rcu_read_unlock();
	if (!record->tid)
		return -ESRCH;

	if (!thread)
		return 0;
	return gpuio_record_add(record, &thread->past) ?:
	       add_accounts(thread, &record->sum, record->want);
}

static bool changed_since(struct gpuio_process *process, u64 since)
{
	struct gpuio_account *account;
	struct gpuio_thread *thread;
	u64 changed;

	gpuio_for_each(thread, &process->threads, in_process) {
		gpuio_for_each(account, &thread->accounts, in_thread) {
			/* The lock waits for a change whose time has been taken. */
			spin_lock_irq(&account->lock);
			changed = account->changed;
			spin_unlock_irq(&account->lock);
			if (changed >= since)
				return true;
		}
	}
	return READ_ONCE(process->changed) >= since;
}

static bool belongs_in_dump(struct gpuio_process *process, u64 since)
{
	if (!READ_ONCE(process->did_io))
		return false;
	if (since)
		return changed_since(process, since);
	return !process->settled || pid_has_task(process->pid, PIDTYPE_PID);
}

struct gpuio_process *gpuio_process_after(struct gpuio_cursor *cursor, u64 since)
{
	struct gpuio_process *process = gpuio_process_find((void *)(unsigned long)cursor->key);
	struct list_head *at = &gpuio_processes;

	if (process && process->serial == cursor->serial)
		at = &process->all;
	while ((process = list_next_or_null_rcu(&gpuio_processes, at, typeof(*process), all))) {
		if (process->serial > cursor->serial && belongs_in_dump(process, since)) {
			cursor->serial = process->serial;
			cursor->key = (unsigned long)process->pid;
			break;
		}
		at = &process->all;
	}
	return process;
}

struct task_struct *gpuio_thread_after(struct pid *pid, struct gpuio_cursor *cursor)
{
	struct gpuio_thread *thread = cursor->key ?
				      gpuio_thread_find((void *)(unsigned long)cursor->key) : NULL;
	struct gpuio_process *process = gpuio_process_find(pid);
	struct task_struct *task = NULL;
	struct list_head *at;

	if (!process)
		return NULL;
	at = thread && thread->serial == cursor->serial ? &thread->in_process : &process->threads;

	rcu_read_lock();
	while (!task && (thread = list_next_or_null_rcu(&process->threads, at, typeof(*thread),
							in_process))) {
		if (thread->serial > cursor->serial && READ_ONCE(thread->did_io))
			task = READ_ONCE(thread->task);
		at = &thread->in_process;
	}
	if (task) {
		get_task_struct(task);
		*cursor = (struct gpuio_cursor){ thread->serial, (unsigned long)task };
	}
	rcu_read_unlock();
	return task;
}

int gpuio_gauges_read(struct gpuio_record *record)
{
	struct gpuio_process *process;
	int err;

	if (!(record->want & GPUIO_ACCT_WANT_DETAILS))
		return 0;
	gpuio_for_each(process, &gpuio_processes, all) {
		err = add_gauges(process, record);
		if (err)
			return err;
	}
	return 0;
}
