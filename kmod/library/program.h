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
#include "library/lane.h"
#include "library/open_gpu.h"
#include "library/order.h"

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
 * struct gpuio_streams - The stream-ordered calls that are not yet served. Under the orders' lock.
 * @by_age: The oldest first.
 * @last_number: The last one that an order was given.
 * @count: How many.
 * @any_served: The library has been seen to serve one.
 */
struct gpuio_streams {
	struct list_head by_age;
	u64 last_number;
	unsigned int count;
	bool any_served;
};

/* After so many needless hits, a program is spared the probes on its library's slices. */
#define GPUIO_MAX_IDLE_HITS	2048

/**
 * struct gpuio_program - A program that calls a library.
 * @users: The process, and each of its threads that has made a call.
 * @payer: The process's.
 * @process: For the use of its own threads.
 * @files: The process's, or NULL for want of memory.
 * @setup: Held, or NULL likewise.
 * @returned: A bit for each function that has been seen to return after a jump.
 * @used_fastpath: Some fastpath transfer has ended.
 * @lanes: What threads outside a call moved for the requests of one device and GPU.
 * @unclaimed: The rest of what they moved by a fastpath.
 * @batches: Its open batch entries.
 * @orders: What its library's threads may be serving.
 * @streams: Its open stream-ordered calls.
 * @idle_hits: Of the probes on slices. Negative once they are needed.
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
	struct gpuio_lanes lanes;
	struct gpuio_unclaimed unclaimed;
	struct gpuio_batches batches;
	struct gpuio_orders orders;
	struct gpuio_streams streams;
	atomic_t idle_hits;
	atomic64_t believed[GPUIO_NR_DIRECTIONS];
	struct gpuio_open_gpu open_gpu;
	struct llist_node ended;
	struct rcu_head rcu;
};

/* Find or make that of the current task's process, and hold it. Return: NULL for want of memory. */
struct gpuio_program *gpuio_program_get(struct gpuio_process *process, enum gpuio_acct_api api);
void gpuio_program_put(struct gpuio_program *program);

/* Have its slices followed from now on. Return: false if it is too late for that. */
bool gpuio_program_needs_slices(struct gpuio_program *program);

/* The process has exited or called exec. Does not sleep. Calling it twice does no harm. */
void gpuio_program_end(struct gpuio_process *process);

/* Free those that have no user left, after @close_entries. Needs gpuio_reaper_lock. */
void gpuio_programs_reap(void (*close_entries)(struct gpuio_program *program));

#endif /* GPUIO_PROGRAM_H */
