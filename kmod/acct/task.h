/* SPDX-License-Identifier: GPL-2.0 */
/* Entries for the threads and processes that use GPU storage, from first use to exit. */
#ifndef GPUIO_TASK_H
#define GPUIO_TASK_H

#include <linux/hashtable.h>
#include <linux/sched/signal.h>

#include "acct/files.h"
#include "acct/lock.h"
#include "acct/registration.h"
#include "acct/task_info.h"
#include "base/coverage.h"

#define GPUIO_TASK_BITS		14

/**
 * struct gpuio_lasting - A program's gaps that last until it ends. gap.c's, under gpuio_links.
 * @causes: A bit for each.
 * @since: When the first began.
 * @cgroup: Where they are counted as open; NULL for want of memory.
 * @files: The libraries that it maps without probes. They are only compared.
 * @more_files: It has had more of them than fit.
 * @inherited: It has all of them from its parent.
 */
struct gpuio_lasting {
	unsigned long causes;
	u64 since;
	struct gpuio_cgroup *cgroup;
	const struct inode *files[4];
	bool more_files;
	bool inherited;
};

/**
 * struct gpuio_process - A thread group.
 * @hash: In the table by @pid.
 * @pid: Its thread group ID, held, so that a reused PID is another key.
 * @library: The library layer's own, from the program's first call to its exec or exit.
 * @mm: Held until it settles, where only that tells if it was dumpable. Under gpuio_links.
 * @payer: Who pays for it and its threads.
 * @readers: Keep it from being freed while they pause. Under gpuio_lock.
 * @uses_library: It has made a library call.
 * @did_io: It has begun a transfer, or a library has refused it something.
 * @has_gpu: Its program has opened a GPU, or was handed one.
 * @bypassed: It has bypass rows.
 * @dumpable: When it was last seen.
 * @ended: Its last thread has exited, and @last is valid.
 * @settled: It has ended, and @past is final.
 * @open_gpus: With @has_gpu: a bit for each GPU that is known to be among them.
 * @serial: Grows along @all.
 * @all: In the list of all processes.
 * @after_end: In the list of those that have ended, or of those that have settled.
 * @threads: Its threads' entries, until they are folded.
 * @accounts: Theirs.
 * @past: Accounts that were folded.
 * @changed: When @past or @gaps last changed.
 * @gaps: Its own; once it has settled, also those that it had in common with others.
 * @lasting: Those that are open.
 * @bound_gpus: A bit for each GPU on which it may ever have had memory; 0 if none was seen.
 *              It changes under gpuio_links.
 * @last: Who it was at its end.
 * @registrations: Its handles and buffers.
 * @files: Its counts by file, or NULL. They outlast an exec.
 * @rcu: Hooks look entries up without a lock.
 */
struct gpuio_process {
	struct hlist_node hash;
	struct pid *pid;
	struct gpuio_program *library;
	struct mm_struct *mm;
	unsigned int payer;
	unsigned int readers;
	bool uses_library;
	bool did_io;
	bool has_gpu;
	bool bypassed;
	bool dumpable;
	bool ended;
	bool settled;
	atomic64_t open_gpus;
	u64 serial;
	struct list_head all;
	struct list_head after_end;
	struct list_head threads;
	struct list_head accounts;
	struct gpuio_ledger past;
	u64 changed;
	struct gpuio_gaps gaps;
	struct gpuio_lasting lasting;
	atomic64_t bound_gpus;
	struct gpuio_task_info last;
	struct gpuio_registrations registrations;
	struct gpuio_files *files;
	struct rcu_head rcu;
} ____cacheline_aligned;

/**
 * struct gpuio_thread - A thread.
 * @hash: In the table by @task.
 * @task: NULL once it has exited. Follow it only under RCU.
 * @account: The one that it used last, or NULL.
 * @process: Its process.
 * @caller: The library layer's own, from its first call to its exec or exit.
 * @call: The serial number of the library's read or write that it is in, or 0.
 * @binding: What a driver's inner function has found; see sources/binding.c.
 * @did_io: It has begun a transfer.
 * @bypassed: A bit for each direction in which it has done I/O of the program's own.
 * @bypass_bytes: Has its bypass reads, so that an outer hook can leave out what an inner one saw.
 * @shadow: For its next transfer through nvidia-fs.
 * @serial: Grows along @in_process.
 * @in_process: In the process's threads.
 * @exited: In the list of those that wait to be folded.
 * @accounts: One for each cgroup in which it has submitted I/O.
 * @past: Accounts that were folded while it lived.
 * @rcu: Hooks look entries up without a lock.
 */
struct gpuio_thread {
	struct hlist_node hash;
	struct task_struct *task;
	struct gpuio_account *account;
	struct gpuio_process *process;
	struct gpuio_caller *caller;
	u32 call;
	u8 binding;
	bool did_io;
	u8 bypassed;
	u32 bypass_bytes;
	struct gpuio_hint shadow;
	u64 serial;
	struct list_head in_process;
	struct list_head exited;
	struct list_head accounts;
	struct gpuio_ledger past;
	struct rcu_head rcu;
};

extern DECLARE_HASHTABLE(gpuio_threads, GPUIO_TASK_BITS);
extern DECLARE_HASHTABLE(gpuio_processes_by_pid, GPUIO_TASK_BITS);
extern struct list_head gpuio_processes;

/* The low half of its address tells as much as the whole, and is cheaper to hash. */
static __always_inline u32 gpuio_pid_key(const struct pid *pid)
{
	return lower_32_bits((unsigned long)pid);
}

/* False for nearly every process that has no entry, in a few instructions. */
static __always_inline bool gpuio_current_may_have_entry(void)
{
	u32 key = gpuio_pid_key(task_tgid(current));

	return !hlist_empty(&gpuio_processes_by_pid[hash_32(key, GPUIO_TASK_BITS)]);
}

static inline bool gpuio_process_has_counts(const struct gpuio_process *process)
{
	return READ_ONCE(process->did_io) || READ_ONCE(process->bypassed);
}

/* Whether the current task acts for a process, and so can be charged. */
static inline bool gpuio_current_is_owner(void)
{
	return in_task() && !(current->flags & (PF_KTHREAD | PF_EXITING));
}

/* Needs RCU or gpuio_lock. The current task's entry lasts until it exits. */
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

/* The current task's entry, or NULL. To disable preemption is RCU without a call. */
static __always_inline struct gpuio_thread *gpuio_own_thread(void)
{
	struct gpuio_thread *thread;

	rcu_read_lock_sched();
	thread = gpuio_thread_find(current);
	rcu_read_unlock_sched();
	return thread;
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

/* Nothing from here to gpuio_process_end() sleeps. */

/* Find or make the current task's entry. Return: NULL for want of memory, or if it is no owner. */
struct gpuio_thread *gpuio_thread_get(void);

/* Needs RCU or gpuio_lock. @pid is a thread group ID, and is only compared. */
struct gpuio_process *gpuio_process_find(const struct pid *pid);

/* The @before of gpuio_task_dumpable(), for a process whose task can no longer answer. */
bool gpuio_process_dumpable(const struct gpuio_process *process);

/* Find or make the entry of a task's process. Needs gpuio_links. Return: NULL if that fails. */
struct gpuio_process *gpuio_process_get(struct task_struct *task, unsigned int payer);

/* Note that the process of a task that RCU keeps has a GPU open. @gpus: those that are known. */
void gpuio_task_note_gpus(struct task_struct *task, u64 gpus);

/* Add the gaps that follow from a task's age and place. Needs RCU, as do the next three. */
void gpuio_task_gaps(struct task_struct *task, unsigned int payer, struct gpuio_gaps *gaps);

void gpuio_process_exec(struct gpuio_process *process, struct task_struct *task);
void gpuio_thread_end(struct gpuio_thread *thread);

/* Calling it twice does no harm. */
void gpuio_process_end(struct gpuio_process *process, struct task_struct *task, bool dumpable);

/* gpuio_registrations_clear() for every process, when a hook goes. */
void gpuio_tasks_forget_registrations(unsigned long kinds);

int gpuio_tasks_init(void);
void gpuio_tasks_exit(void);

/* For fold.c. */

/* Under gpuio_links. */
extern struct list_head gpuio_exited_threads;
extern struct list_head gpuio_ended_processes;

/* Let go of all that only a running process needs. */
void gpuio_process_strip(struct gpuio_process *process);

void gpuio_thread_free(struct gpuio_thread *thread);
void gpuio_process_free(struct gpuio_process *process);

#endif /* GPUIO_TASK_H */
