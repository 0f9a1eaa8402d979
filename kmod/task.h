/* SPDX-License-Identifier: GPL-2.0 */
/* Records for the threads and processes that use GPU storage, from first use to exit. */
#ifndef GPUIO_TASK_H
#define GPUIO_TASK_H

#include <linux/hashtable.h>

#include "coverage.h"
#include "identity.h"
#include "ledger.h"
#include "library/batch.h"
#include "library/call.h"
#include "library/pool.h"
#include "object.h"

#define GPUIO_TASK_BITS		14

/**
 * struct gpuio_process - A thread group.
 * @hash: In the table by @pid.
 * @pid: Its thread group ID, held, so that a reused PID is another key.
 * @mm: Held until it settles, where only that tells if it was dumpable. Under gpuio_links.
 * @payer: Who pays for it and its threads.
 * @uses_library: It has made a library call.
 * @did_io: It has begun a transfer.
 * @dumpable: When it was last seen.
 * @ended: Its last thread has exited, and @last is valid.
 * @settled: It has ended, and @past is final.
 * @serial: Grows along @all.
 * @all: In the list of all processes.
 * @after_end: In the list of those that have ended, or of those that have settled.
 * @threads: Its threads' records, until they are folded.
 * @past: Accounts that were folded.
 * @changed: When @past or @gaps last changed.
 * @gaps: Its own.
 * @last_gaps: Once it has settled: the gaps that it had in common with others.
 * @last: Who it was at its end.
 * @objects: Its files and buffers.
 * @pool: What threads outside a library call moved by a fastpath.
 * @batches: Batch entries that it has not collected.
 * @rcu: Hooks look records up without a lock.
 */
struct gpuio_process {
	struct hlist_node hash;
	struct pid *pid;
	struct mm_struct *mm;
	unsigned int payer;
	bool uses_library;
	bool did_io;
	bool dumpable;
	bool ended;
	bool settled;
	u64 serial;
	struct list_head all;
	struct list_head after_end;
	struct list_head threads;
	struct gpuio_ledger past;
	u64 changed;
	struct gpuio_gaps gaps;
	struct gpuio_gaps last_gaps;
	struct gpuio_identity last;
	struct gpuio_objects objects;
	struct gpuio_pool pool;
	struct gpuio_batches batches;
	struct rcu_head rcu;
};

/**
 * struct gpuio_thread - A thread.
 * @hash: In the table by @task.
 * @task: NULL once it has exited. Follow it only under RCU.
 * @account: The one that it used last, or NULL.
 * @process: Its process.
 * @call: The library call that it is in.
 * @did_io: It has begun a transfer.
 * @serial: Grows along @in_process.
 * @in_process: In the process's threads.
 * @exited: In the list of those that wait to be folded.
 * @accounts: One for each cgroup in which it has submitted I/O.
 * @past: Accounts that were folded while it lived.
 * @rcu: Hooks look records up without a lock.
 */
struct gpuio_thread {
	struct hlist_node hash;
	struct task_struct *task;
	struct gpuio_account *account;
	struct gpuio_process *process;
	struct gpuio_call call;
	bool did_io;
	u64 serial;
	struct list_head in_process;
	struct list_head exited;
	struct list_head accounts;
	struct gpuio_ledger past;
	struct rcu_head rcu;
};

extern DECLARE_HASHTABLE(gpuio_threads, GPUIO_TASK_BITS);
extern struct list_head gpuio_processes;

/* Needs RCU or gpuio_lock. The current task's record lasts until it exits. */
static inline struct gpuio_thread *gpuio_thread_find(const struct task_struct *task)
{
	struct gpuio_thread *thread;

	hash_for_each_possible_rcu(gpuio_threads, thread, hash, (unsigned long)task,
				   lockdep_is_held(&gpuio_lock)) {
		if (READ_ONCE(thread->task) == task)
			return thread;
	}
	return NULL;
}

static inline void gpuio_thread_did_io(struct gpuio_thread *thread)
{
	WRITE_ONCE(thread->did_io, true);
	if (!READ_ONCE(thread->process->did_io))
		WRITE_ONCE(thread->process->did_io, true);
}

/* Note a change for dumps of what has changed. A race can only lose a few nanoseconds. */
static inline void gpuio_process_touch(struct gpuio_process *process, u64 time)
{
	if (time > READ_ONCE(process->changed))
		WRITE_ONCE(process->changed, time);
}

/**
 * gpuio_thread_get() - Find or make the current task's record. Does not sleep.
 *
 * Return: The record; NULL for want of memory, or if the task acts for no process.
 */
struct gpuio_thread *gpuio_thread_get(void);

/**
 * gpuio_process_find() - Look a process up, under RCU or gpuio_lock.
 * @pid: Its thread group ID. It is only compared.
 *
 * Return: The record, or NULL.
 */
struct gpuio_process *gpuio_process_find(const struct pid *pid);

/**
 * gpuio_process_dumpable() - Answer for a process whose task no longer can. Does not sleep.
 * @process: Which.
 *
 * Return: The @before of gpuio_task_dumpable().
 */
bool gpuio_process_dumpable(const struct gpuio_process *process);

/**
 * gpuio_task_mark() - Note a gap in a task's process and cgroup. Does not sleep.
 * @task: The current task, or one that RCU keeps.
 * @path: The fastpath or the fallback.
 * @cause: Why.
 */
void gpuio_task_mark(struct task_struct *task, unsigned int path, enum gpuio_acct_cause cause);

/**
 * gpuio_tasks_settle() - Fold threads and processes that have exited. Needs gpuio_lock.
 *
 * Return: Whether some still wait, as for I/O in flight.
 */
bool gpuio_tasks_settle(void);

/**
 * gpuio_tasks_sweep() - Free settled processes that nobody can ask for. Needs gpuio_lock.
 * @expire_before: Dumps of changes no longer need those that settled before this time.
 */
void gpuio_tasks_sweep(u64 expire_before);

/**
 * gpuio_tasks_remember() - Keep ended processes for dumps of changes. Needs gpuio_lock.
 * @since: Where this dump starts, or 0.
 *
 * Return: False if one that settled at or after @since has been freed.
 */
bool gpuio_tasks_remember(u64 since);

int gpuio_tasks_init(void);
void gpuio_tasks_exit(void);
void gpuio_tasks_free(void);

#endif /* GPUIO_TASK_H */
