/* SPDX-License-Identifier: GPL-2.0 */
/* Entries for the threads and processes that use GPU storage, from first use to exit. */
#ifndef GPUIO_TASK_H
#define GPUIO_TASK_H

#include <linux/hashtable.h>
#include <linux/sched/signal.h>

#include "acct/files.h"
#include "acct/io_time.h"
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

#define GPUIO_MAX_TEXTS		6

/* Where a process has the code of libcufile or libhipfile. @size is 0 in a free slot. */
struct gpuio_text {
	unsigned long start;
	u32 size;
	u32 api;
};

/**
 * struct gpuio_role - Why a process's file I/O is counted. role.c's, under gpuio_links.
 * @hooked: It is @counted, or has @texts. Hooks read this and the next four without the lock.
 * @counted: It is a @gpu_program, or has @watches. Its bypass is counted.
 * @gpu: Under which its I/O with host memory counts.
 * @job: Whose probes it takes, beside everybody's; or 0.
 * @texts: Its libraries.
 * @gpu_program: It, or an ancestor, has put a GPU to work.
 * @monitors: It maps a library that opens GPUs only to watch them.
 * @forked: It has a copy of a library whose threads and GPUs its parent had set to work.
 * @watches: How many it is a member of.
 * @open: A bit for each GPU that it is known to have opened.
 * @memory: The same for those on which it has had memory.
 * @contexts: The same for those on which it has had a context.
 * @read_before: The process's rchar when it was last @hooked.
 * @missed: What it has read while it was not @counted, and no gap tells of yet.
 */
struct gpuio_role {
	bool hooked;
	bool counted;
	u8 gpu;
	u32 job;
	struct gpuio_text texts[GPUIO_MAX_TEXTS];
	bool gpu_program;
	bool monitors;
	bool forked;
	unsigned int watches;
	u64 open;
	u64 memory;
	u64 contexts;
	u64 read_before;
	atomic64_t missed;
};

/**
 * struct gpuio_watch_link - Leads a process's I/O time to a watch, which owns the link.
 * @node: In the process's watches, under RCU.
 * @io_time: The watch's.
 * @hidden: The watcher may not see the process now.
 */
struct gpuio_watch_link {
	struct hlist_node node;
	struct gpuio_io_time *io_time;
	bool hidden;
};

/**
 * struct gpuio_process - A thread group.
 * @hash: In the table by @pid.
 * @pid: Its thread group ID, held, so that a reused PID is another key.
 * @library: The library layer's own, from the program's first call to its exec or exit.
 * @role: Which of its file I/O is counted.
 * @setup: Held from its program's first use of a library, or NULL.
 * @owner: Held from its first other file, or NULL.
 * @map_version: Grows when it maps code, or a device's memory.
 * @mm: Held until it settles, where only that tells if it was dumpable. Under gpuio_links.
 * @payer: Who pays for it and its threads.
 * @readers: Keep it from being freed while they pause. Under gpuio_lock.
 * @uses_library: It has made a probed call.
 * @did_io: It has begun a transfer, or a library has refused it something.
 * @used_fastpath: Its program has tried one.
 * @bypassed: It has bypass rows.
 * @dumpable: When it was last seen.
 * @ended: Its last thread has exited, and @last is valid.
 * @settled: It has ended, and @past is final.
 * @serial: Grows along @all.
 * @all: In the list of all processes.
 * @after_end: In the list of those that have ended, or of those that have settled.
 * @threads: Its threads' entries, until they are folded.
 * @accounts: Theirs.
 * @past: Accounts that were folded.
 * @io_time: Of all its threads.
 * @watches: A &struct gpuio_watch_link for each that it is a member of.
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
	struct gpuio_role role;
	struct gpuio_setup *setup;
	struct gpuio_setup *owner;
	unsigned int map_version;
	struct mm_struct *mm;
	unsigned int payer;
	unsigned int readers;
	bool uses_library;
	bool did_io;
	bool used_fastpath;
	bool bypassed;
	bool dumpable;
	bool ended;
	bool settled;
	u64 serial;
	struct list_head all;
	struct list_head after_end;
	struct list_head threads;
	struct list_head accounts;
	struct gpuio_ledger past;
	struct gpuio_io_time io_time;
	struct hlist_head watches;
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
 * struct gpuio_attempt - A thread's latest transfer on a fastpath.
 * @file: It is only compared.
 * @offset: In the file.
 * @size: In bytes.
 * @error: Its errno, once it has failed. Whoever ends it writes this and @gpu.
 * @gpu: Its GPU, once it has ended.
 */
struct gpuio_attempt {
	const struct gpuio_file *file;
	u64 offset;
	u64 size;
	u16 error;
	u8 gpu;
};

/**
 * struct gpuio_thread_io - What the source file keeps between a thread's hooks.
 * @op: Of the read or write that it is in, or NULL.
 * @held: That call's file, if only its cache tells what storage moves; or NULL.
 * @host_buffer: The last buffer of direct I/O that was host memory, or 0.
 * @host_version: The process's map_version then.
 * @doubtful: That call's buffer, if it could not be told from GPU memory yet.
 * @doubtful_id: With @doubtful, the ID of the op if that is asynchronous; or else 0.
 * @aio: The ID of the op that its io_submit() has begun last, or 0.
 * @served_file: Where storage served its last read. It is only compared.
 * @served_end: Where that read ended.
 * @fault_mapping: Of the fault for which it has asked the page cache, or NULL. Likewise.
 * @fault_number: How many faults the thread had finished before it.
 * @fault_page: Which page of the file it is for.
 * @fault_start: When it asked.
 * @fault_file_time: The file's I/O time then.
 * @fault_pages: In that cache then.
 * @fault_read_bytes: The thread's then.
 * @read_bytes_spent: What that was when an asynchronous read last took its growth.
 * @frames: The library layer's own, from gpuio_alloc(); or NULL.
 */
struct gpuio_thread_io {
	struct gpuio_op *op;
	struct file *held;
	unsigned long host_buffer;
	unsigned int host_version;
	unsigned long doubtful;
	unsigned long doubtful_id;
	unsigned long aio;
	const struct gpuio_file *served_file;
	u64 served_end;
	const struct address_space *fault_mapping;
	unsigned long fault_number;
	pgoff_t fault_page;
	u64 fault_start;
	u64 fault_file_time;
	unsigned long fault_pages;
	u64 fault_read_bytes;
	u64 read_bytes_spent;
	struct gpuio_frames *frames;
};

/**
 * struct gpuio_nvfs_call - A thread's ioctl of nvidia-fs.
 * @waiting: The ops that are set up and not started, linked by their next_pending.
 * @last: The last of those.
 * @running: The synchronous one that was started last, or NULL.
 * @map_start: When it began, if it maps a buffer.
 * @lost: An I/O has no op, so no later one can be matched with its start.
 * @started: Some I/O was started.
 */
struct gpuio_nvfs_call {
	struct gpuio_op *waiting;
	struct gpuio_op *last;
	struct gpuio_op *running;
	u64 map_start;
	bool lost;
	bool started;
};

#define GPUIO_FRAMES_SIZE	SZ_1K

/**
 * struct gpuio_thread - A thread.
 * @hash: In the table by @task.
 * @task: NULL once it has exited. Follow it only under RCU.
 * @account: The one that it used last, or NULL.
 * @process: Its process.
 * @caller: The library layer's own, from its first call to its exec or exit.
 * @open: The file that it used last. Only the thread touches it.
 * @io: Its file I/O.
 * @nvfs: Its transfers through nvidia-fs.
 * @ais: The op of its AIS ioctl, or NULL.
 * @attempt: For the reason of a fallback.
 * @awaited_by: The source that wants the result of its system call; see sources/returns.h.
 * @binding: What a driver's inner function has found; see sources/binding.c.
 * @did_io: It has begun a transfer.
 * @bypassed: It has bypass rows.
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
	struct gpuio_open_file open;
	struct gpuio_thread_io io;
	struct gpuio_nvfs_call nvfs;
	struct gpuio_op *ais;
	struct gpuio_attempt attempt;
	u8 awaited_by;
	u8 binding;
	bool did_io;
	bool bypassed;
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
static inline u32 gpuio_pid_key(const struct pid *pid)
{
	return lower_32_bits((unsigned long)pid);
}

static inline u32 gpuio_task_key(const struct task_struct *task)
{
	return lower_32_bits((unsigned long)task);
}

/* False for nearly every process that has no entry, in a few instructions. */
static inline bool gpuio_current_may_have_entry(void)
{
	u32 key = gpuio_pid_key(task_tgid(current));

	return !hlist_empty(&gpuio_processes_by_pid[hash_32(key, GPUIO_TASK_BITS)]);
}

/* The same for the thread. */
static inline bool gpuio_current_may_have_thread(void)
{
	return !hlist_empty(&gpuio_threads[hash_32(gpuio_task_key(current), GPUIO_TASK_BITS)]);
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

	hash_for_each_possible_rcu(gpuio_threads, thread, hash, gpuio_task_key(task),
				   lockdep_is_held(&gpuio_lock)) {
		if (READ_ONCE(thread->task) == task)
			return thread;
	}
	return NULL;
}

/* The current task's entry, or NULL. To disable preemption is RCU without a call. */
static inline struct gpuio_thread *gpuio_own_thread(void)
{
	struct gpuio_thread *thread;

	rcu_read_lock_sched();
	thread = gpuio_thread_find(current);
	rcu_read_unlock_sched();
	return thread;
}

static inline void gpuio_thread_did_io(struct gpuio_thread *thread, bool bypass)
{
	bool *of_process = bypass ? &thread->process->bypassed : &thread->process->did_io;

	WRITE_ONCE(*(bypass ? &thread->bypassed : &thread->did_io), true);
	if (!READ_ONCE(*of_process))
		WRITE_ONCE(*of_process, true);
}

/* A change that is lost to a race is a change all the same. */
static inline void gpuio_process_remaps(struct gpuio_process *process)
{
	WRITE_ONCE(process->map_version, READ_ONCE(process->map_version) + 1);
}

/* Note a change for dumps of what has changed. A race can only lose a few nanoseconds. */
static inline void gpuio_process_touch(struct gpuio_process *process, u64 time)
{
	if (time > READ_ONCE(process->changed))
		WRITE_ONCE(process->changed, time);
}

/* Nothing from here to gpuio_process_end() sleeps. */

/* Find or make that of the current task's @process, which uses a library. Return: it, or NULL. */
static inline struct gpuio_setup *gpuio_process_setup(struct gpuio_process *process,
						      enum gpuio_acct_api api)
{
	unsigned int flags = READ_ONCE(process->role.forked) ? GPUIO_ACCT_SETUP_FLAGS_FORKED : 0;

	return gpuio_setup_of_library(&process->setup, process->payer, api, flags);
}

/* Find or make the current task's entry. Return: NULL for want of memory, or if it is no owner. */
struct gpuio_thread *gpuio_thread_get(void);

/* Needs RCU or gpuio_lock. @pid is a thread group ID, and is only compared. */
struct gpuio_process *gpuio_process_find(const struct pid *pid);

/* The @before of gpuio_task_dumpable(), for a process whose task can no longer answer. */
bool gpuio_process_dumpable(const struct gpuio_process *process);

/* Find or make the entry of a task's process. Needs gpuio_links. Return: NULL if that fails. */
struct gpuio_process *gpuio_process_get(struct task_struct *task, unsigned int payer);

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
