/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the library layer keeps for a process, from its first probed call until it execs
 * or exits. The core holds it without looking inside.
 */
#ifndef GPUIO_PROGRAM_H
#define GPUIO_PROGRAM_H

#include <linux/hash.h>
#include <linux/llist.h>
#include <linux/refcount.h>

#include "acct/task.h"
#include "library/order.h"

/**
 * struct gpuio_batches - The batch entries that a program has not collected.
 * @by_cookie: All of them, in the order of their batch, cookie and size.
 * @by_transfer: Those that hipFile may still serve by calling its own functions.
 * @last_serial: Tells entries apart that are otherwise alike.
 */
struct gpuio_batches {
	struct rb_root by_cookie;
	struct rb_root by_transfer;
	u64 last_serial;
};

/**
 * struct gpuio_streams - The stream-ordered calls that are not yet served.
 * @by_age: The oldest first.
 * @last_number: The last one that an order was given.
 * @count: How many.
 */
struct gpuio_streams {
	struct list_head by_age;
	u64 last_number;
	unsigned int count;
};

#define GPUIO_SEEN_BITS	5

/**
 * struct gpuio_program - A program that calls a library.
 * @users: The process, and each of its threads that has made a call.
 * @payer: The process's.
 * @process: For the use of its own threads.
 * @returned: A bit for each function that has been seen to return after a jump.
 * @has_unnamed: It has called a library whose code is not among the process's texts.
 * @seen: Grows with each transfer, by a hash of its file.
 * @lock: Guards the next three. It is held for one entry at a time, and never in an interrupt.
 * @batches: Its open batch entries.
 * @orders: What its library may be serving, by target and then offset.
 * @streams: Its open stream-ordered calls.
 * @ended: In the list of those that the reaper has to free.
 * @rcu: Hooks reach it without a lock.
 */
struct gpuio_program {
	refcount_t users;
	unsigned int payer;
	struct gpuio_process *process;
	unsigned long returned;
	bool has_unnamed;
	atomic_t seen[1 << GPUIO_SEEN_BITS];
	spinlock_t lock; /* what is open */
	struct gpuio_batches batches;
	struct rb_root orders;
	struct gpuio_streams streams;
	struct llist_node ended;
	struct rcu_head rcu;
};

/* Find or make that of the current task's process, and hold it. Return: NULL for want of memory. */
struct gpuio_program *gpuio_program_get(struct gpuio_process *process, enum gpuio_acct_api api);
void gpuio_program_put(struct gpuio_program *program);

static inline atomic_t *gpuio_seen_on(struct gpuio_program *program, u64 inode)
{
	return &program->seen[hash_64(inode, GPUIO_SEEN_BITS)];
}

/* Return: a number that grows with each transfer on this file, or on any if @inode is 0. */
u32 gpuio_program_seen(struct gpuio_program *program, u64 inode);

/* The process has exited or called exec. Does not sleep. Calling it twice does no harm. */
void gpuio_program_end(struct gpuio_process *process);

/* Free those that have no user left, after @close_entries. Needs gpuio_reaper_lock. */
void gpuio_programs_reap(void (*close_entries)(struct gpuio_program *program));

#endif /* GPUIO_PROGRAM_H */
