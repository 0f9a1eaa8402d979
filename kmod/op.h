/* SPDX-License-Identifier: GPL-2.0 */
/* How a source reports transfers. Nothing here sleeps or takes a lock that threads share. */
#ifndef GPUIO_OP_H
#define GPUIO_OP_H

#include <linux/cgroup.h>
#include <linux/sizes.h>

#include "ledger.h"
#include "storage.h"

/**
 * struct gpuio_op - A transfer in flight.
 * @row: What it will be counted in; NULL while the op is idle.
 * @account: Its submitter's.
 * @start: When it began.
 * @call: The serial number of the library call that its thread was in, or 0.
 * @unaligned: Whether size, offset or buffer is off a 4 KiB boundary.
 * @error: For the source's use.
 * @size: For the source's use.
 * @left: For the source's use.
 * @moved: For the source's use.
 * @id: See pending.h.
 * @next_pending: See pending.h.
 * @next_idle: In the account's idle ops.
 * @next: In all of the account's ops.
 */
struct gpuio_op {
	struct gpuio_row *row;
	struct gpuio_account *account;
	u64 start;
	u32 call;
	bool unaligned;
	u16 error;
	u64 size;
	u64 left;
	u64 moved;
	unsigned long id;
	struct gpuio_op *next_pending;
	struct gpuio_op *next_idle;
	struct gpuio_op *next;
};

/* Whether the current task acts for a process, and so can be charged. */
static inline bool gpuio_current_is_owner(void)
{
	return in_task() && !(current->flags & (PF_KTHREAD | PF_EXITING));
}

/* @bits: size, file offset and buffer address, or'ed. */
static inline bool gpuio_unaligned(u64 bits)
{
	return !IS_ALIGNED(bits, SZ_4K);
}

static __always_inline struct gpuio_key gpuio_op_key(enum gpuio_row_kind kind,
						     enum gpuio_acct_path path,
						     enum gpuio_acct_source source, bool write,
						     unsigned int gpu)
{
	return (struct gpuio_key){
		.what = GPUIO_KEY_UNIT(kind).what * kind | GPUIO_KEY_UNIT(path).what * path |
			GPUIO_KEY_UNIT(source).what * source |
			GPUIO_KEY_UNIT(direction).what * write | GPUIO_KEY_UNIT(gpu).what * gpu,
	};
}

static __always_inline struct gpuio_key gpuio_fast_route(enum gpuio_acct_source source, bool write,
							 unsigned int gpu,
							 const struct gpuio_storage *storage)
{
	struct gpuio_key key = gpuio_op_key(GPUIO_ROW_ROUTE, GPUIO_ACCT_PATH_FASTPATH, source,
					    write, gpu);

	key.where = GPUIO_KEY_UNIT(device).where * storage->device |
		    GPUIO_KEY_UNIT(filesystem).where * storage->filesystem;
	return key;
}

/**
 * gpuio_op_begin() - Note that the current task submits a transfer.
 * @key: A route, or a stats row for a library's call or batch entry.
 * @size: The bytes that it asks for.
 * @unaligned: From gpuio_unaligned().
 *
 * Return: An op that must be ended or cancelled. NULL if there is no memory;
 * the loss has been recorded then.
 */
struct gpuio_op *gpuio_op_begin(struct gpuio_key key, u64 size, bool unaligned);

/**
 * gpuio_op_begin_unowned() - gpuio_op_begin() for a kernel worker that acts for a cgroup.
 * @cgrp: The cgroup. The caller holds it.
 * @key: A route.
 * @size: The bytes that it asks for.
 * @unaligned: From gpuio_unaligned().
 *
 * Return: As gpuio_op_begin().
 */
struct gpuio_op *gpuio_op_begin_unowned(struct cgroup *cgrp, struct gpuio_key key, u64 size,
					bool unaligned);

/**
 * gpuio_op_end() - Count a transfer. Any task or interrupt may do this.
 * @op: Which. It is gone afterwards.
 * @bytes: What it moved, before the failure if it failed.
 * @error: 0 or a positive errno.
 */
void gpuio_op_end(struct gpuio_op *op, u64 bytes, unsigned int error);

/**
 * gpuio_op_end_twice() - gpuio_op_end() for a library's call or entry that had a remainder.
 * @op: The call or entry.
 * @bytes: What it returned.
 * @error: 0 or a positive errno.
 * @route: Where the remainder, or the error, is counted as well.
 * @remainder: The bytes that no fastpath moved.
 */
void gpuio_op_end_twice(struct gpuio_op *op, u64 bytes, unsigned int error,
			struct gpuio_key route, u64 remainder);

/**
 * gpuio_op_cancel() - Forget a transfer that did not take place.
 * @op: Which. It is gone afterwards.
 */
void gpuio_op_cancel(struct gpuio_op *op);

/**
 * gpuio_op_abandon() - Forget a transfer whose end will not be seen, and note the gap.
 * @op: Which. It is gone afterwards.
 * @cause: Why.
 */
void gpuio_op_abandon(struct gpuio_op *op, enum gpuio_acct_cause cause);

/**
 * gpuio_op_set_gpu() - Correct the GPU of a transfer in flight.
 * @op: Which.
 * @gpu: Its GPU's number.
 */
void gpuio_op_set_gpu(struct gpuio_op *op, unsigned int gpu);

/**
 * gpuio_count_event() - Count something other than a transfer for the current task.
 * @event: What.
 * @gpu: A GPU's number, or GPUIO_GPU_UNKNOWN.
 * @count: How many succeeded; 0 counts one failure.
 * @bytes: The size of a buffer, or 0.
 * @latency: How long it took, or 0.
 */
void gpuio_count_event(enum gpuio_acct_event event, unsigned int gpu, u64 count, u64 bytes,
		       u64 latency);

/**
 * gpuio_lose_op() - Note that a transfer of the current task cannot be counted.
 * @path: Its path.
 * @size: The bytes that it asks for.
 */
void gpuio_lose_op(enum gpuio_acct_path path, u64 size);

/**
 * gpuio_lose_unreadable() - Note that what the current task passed or got makes no sense.
 * @path: The path whose counts may lack it.
 */
void gpuio_lose_unreadable(enum gpuio_acct_path path);

#endif /* GPUIO_OP_H */
