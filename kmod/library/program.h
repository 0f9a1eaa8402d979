/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the library layer keeps for a process, from its first call until it execs
 * or exits. The core holds it without looking inside.
 */
#ifndef GPUIO_PROGRAM_H
#define GPUIO_PROGRAM_H

#include <linux/llist.h>
#include <linux/refcount.h>

#include "acct/task.h"
#include "library/open_gpu.h"
#include "library/unclaimed.h"

/**
 * struct gpuio_batches - The batch entries that a program has not collected.
 * @lock: Guards them. It is held for one entry at a time, and never in an interrupt.
 * @by_cookie: All of them, in the order of their batch, cookie and size.
 * @by_transfer: Those that hipFile may still serve by calling its own functions.
 * @last_serial: Tells entries apart that are otherwise alike.
 */
struct gpuio_batches {
	spinlock_t lock; /* the entries */
	struct rb_root by_cookie;
	struct rb_root by_transfer;
	u64 last_serial;
};

/**
 * struct gpuio_program - A program that calls a library.
 * @users: The process, and each of its threads that has made a call.
 * @payer: The process's.
 * @process: For the use of its own threads.
 * @files: The process's, or NULL for want of memory.
 * @setup: Held, or NULL likewise.
 * @returned: A bit for each function that has been seen to return after a jump.
 * @used_fastpath: Some fastpath transfer has ended.
 * @unclaimed: What threads outside a call moved by a fastpath.
 * @batches: Its open batch entries.
 * @believed: For gpuio_believe(), by direction.
 * @open_gpu: For buffers of which nothing else is known.
 * @ended: In the list of those that the reaper has to free.
 * @rcu: Completions reach it without a lock.
 */
struct gpuio_program {
	refcount_t users;
	unsigned int payer;
	struct gpuio_process *process;
	struct gpuio_files *files;
	struct gpuio_setup *setup;
	unsigned long returned;
	bool used_fastpath;
	struct gpuio_unclaimed unclaimed;
	struct gpuio_batches batches;
	atomic64_t believed[GPUIO_NR_DIRECTIONS];
	struct gpuio_open_gpu open_gpu;
	struct llist_node ended;
	struct rcu_head rcu;
};

/* Find or make that of the current task's process, and hold it. Return: NULL for want of memory. */
struct gpuio_program *gpuio_program_get(struct gpuio_process *process, enum gpuio_acct_api api);
void gpuio_program_put(struct gpuio_program *program);

/* The process has exited or called exec. Does not sleep. Calling it twice does no harm. */
void gpuio_program_end(struct gpuio_process *process);

/* Free those that have no user left, after @close_entries. Needs gpuio_reaper_lock. */
void gpuio_programs_reap(void (*close_entries)(struct gpuio_program *program));

#endif /* GPUIO_PROGRAM_H */
