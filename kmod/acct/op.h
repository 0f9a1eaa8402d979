/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a source reports transfers. Nothing here sleeps. An op locks its account,
 * which the completing CPU and readers lock too; the first op of a thread in a
 * cgroup also takes gpuio_links.
 */
#ifndef GPUIO_OP_H
#define GPUIO_OP_H

#include <linux/cgroup.h>
#include <linux/sizes.h>

#include "acct/count.h"
#include "acct/gap.h"
#include "base/storage.h"

/* @bits: size, file offset and buffer address, or'ed. */
static inline bool gpuio_unaligned(u64 bits)
{
	return !IS_ALIGNED(bits, SZ_4K);
}

static inline struct gpuio_key gpuio_op_key(enum gpuio_row_kind kind, enum gpuio_acct_path path,
					    enum gpuio_acct_source source, bool write,
					    unsigned int gpu)
{
	return (struct gpuio_key){
		.what = GPUIO_KEY_UNIT(kind).what * kind | GPUIO_KEY_UNIT(path).what * path |
			GPUIO_KEY_UNIT(source).what * source |
			GPUIO_KEY_UNIT(direction).what * write | GPUIO_KEY_UNIT(gpu).what * gpu,
	};
}

static inline struct gpuio_key gpuio_route(enum gpuio_acct_path path, enum gpuio_acct_source source,
					   bool write, unsigned int gpu,
					   const struct gpuio_storage *storage)
{
	struct gpuio_key key = gpuio_op_key(GPUIO_ROW_ROUTE, path, source, write, gpu);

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

/* The same, and quicker. @thread: the current task's, or NULL. @path and @write: as in @key. */
static __always_inline struct gpuio_op *gpuio_thread_begin(struct gpuio_thread *thread,
							   struct gpuio_key key,
							   enum gpuio_acct_path path, bool write,
							   u64 size, bool unaligned)
{
	struct gpuio_op *op;
	unsigned long flags;

	local_irq_save(flags);
	op = gpuio_op_try_begin(thread, key, path, write);
	local_irq_restore(flags);
	if (unlikely(!op))
		return gpuio_op_begin(key, size, unaligned);
	op->unaligned = unaligned;
	return op;
}

static inline struct gpuio_key gpuio_route_via(struct gpuio_key route, enum gpuio_acct_via via)
{
	route.what |= GPUIO_KEY_UNIT(via).what * via;
	return route;
}

/* gpuio_op_begin() for a kernel worker that acts for a cgroup, which the caller holds. */
struct gpuio_op *gpuio_op_begin_unowned(struct cgroup *cgrp, struct gpuio_key key, u64 size,
					bool unaligned);

/*
 * Any task or interrupt may end an op, in one of the next five ways. It is gone
 * afterwards. @bytes includes those moved before a failure; @error is 0 or positive.
 */
void gpuio_op_end(struct gpuio_op *op, u64 bytes, unsigned int error);

/* For a read on the path bypass. @cached and @fetched are as in &struct gpuio_result. */
static __always_inline void gpuio_bypass_succeed(struct gpuio_op *op, u64 bytes, u64 cached,
						 u64 fetched)
{
	struct gpuio_result result = { op->flight.start, 0, bytes, cached, fetched };
	struct gpuio_account *account = op->account;
	struct gpuio_row *route = op->row;
	unsigned long flags;

	local_irq_save(flags);
	gpuio_lock_quickly(&account->lock);
	result.end = gpuio_now();
	gpuio_route_add_success(route, result.start, result.end, bytes, op->unaligned);
	gpuio_add_origins(route, cached, fetched);
	gpuio_busy_add(&account->busy, route->key.device, result.start, result.end);
	if (likely(op->file))
		gpuio_leave_file(op, route->key, GPUIO_ACCT_PATH_BYPASS, &result);
	gpuio_close_op(account, gpuio_small_row(route)->stats, op, result.end);
	gpuio_unlock_quickly(&account->lock);
	local_irq_restore(flags);
}

/* The transfer did not take place. */
void gpuio_op_cancel(struct gpuio_op *op);

/* Its end will not be seen, which is a gap. */
void gpuio_op_abandon(struct gpuio_op *op, enum gpuio_acct_cause cause);

/* A library's call or entry has ended with its program. That is a gap, but no loss. */
void gpuio_op_cut_short(struct gpuio_op *op);

/*
 * For the current task: a transfer that was not seen to begin. @file is held, or NULL.
 * @file_time is its I/O time at the transfer's start, or 0 if that is not known.
 */
void gpuio_op_count(struct gpuio_key route, struct gpuio_file *file, u64 file_time,
		    struct gpuio_result *result);

/*
 * The same for pages that a fault of @thread's maps beside its own, which come by the dozen. They
 * are bytes of its open file on the path bypass, and no op. The rest is as in &struct gpuio_result.
 */
void gpuio_op_count_pages(struct gpuio_thread *thread, struct gpuio_key route, u64 bytes,
			  u64 cached, u64 fetched);

/*
 * Show a thread's op as a gap instead of as in flight, or again as in flight.
 * One that is in doubt may be cancelled or abandoned, but not ended.
 */
void gpuio_op_set_doubt(struct gpuio_op *op, enum gpuio_doubt doubt);

void gpuio_op_set_gpu(struct gpuio_op *op, unsigned int gpu);

/**
 * struct gpuio_event - Something other than a transfer that the current task did.
 * @event: What.
 * @gpu: A GPU's number, or GPUIO_GPU_UNKNOWN.
 * @ops: How many succeeded.
 * @failed: One failed, and the rest does not count.
 * @bytes: The size of a buffer.
 * @latency: How long it took.
 */
struct gpuio_event {
	enum gpuio_acct_event event;
	unsigned int gpu;
	u64 ops;
	bool failed;
	u64 bytes;
	u64 latency;
};

void gpuio_event_count(const struct gpuio_event *event);

/* @count: how many succeeded; 0 counts one failure. */
static inline void gpuio_count_event(enum gpuio_acct_event event, unsigned int gpu, u64 count,
				     u64 bytes, u64 latency)
{
	gpuio_event_count(&(struct gpuio_event){ event, gpu, count, !count, bytes, latency });
}

/* A transfer of the current task, which asks for @size bytes, cannot be counted. */
void gpuio_lose_op(enum gpuio_acct_path path, u64 size);

/* What the current task passed or got makes no sense, so @path may lack it. */
void gpuio_lose_unreadable(enum gpuio_acct_path path);

#endif /* GPUIO_OP_H */
