/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The common path of op.c, which with it is the only code that writes counters.
 * It is inline because in the block hooks calls would be a third of the cost.
 * Unless it says otherwise, it needs interrupts off, which also stands for RCU.
 */
#ifndef GPUIO_COUNT_H
#define GPUIO_COUNT_H

#include "account.h"
#include "cgroup.h"
#include "op.h"
#include "pmu.h"
#include "task.h"

/* The rare path. The account is locked. */
void gpuio_count_failure(struct gpuio_row *row, const struct gpuio_op *op, u64 now, u64 bytes,
			 unsigned int error);

static __always_inline bool gpuio_row_counts(const struct gpuio_row *row, struct gpuio_key key)
{
	return row && row->key.what == key.what && row->key.where == key.where;
}

/* The account is locked, and has an idle op. */
static __always_inline struct gpuio_op *gpuio_open_op(struct gpuio_account *account,
						      struct gpuio_row *row, u32 call,
						      bool unaligned)
{
	struct gpuio_op *op = account->idle_ops;

	account->idle_ops = op->next_idle;
	op->row = row;
	op->unaligned = unaligned;
	op->call = call;
	op->start = gpuio_now();
	account->changed = op->start;
	return op;
}

/*
 * The usual beginning on the fastpath: the thread took this route last, in this cgroup.
 * @write repeats the key's direction, which compilers are slow to take from it.
 * Return: NULL if gpuio_op_begin() is needed.
 */
static __always_inline struct gpuio_op *gpuio_fast_try_begin(struct gpuio_key key, bool write,
							     bool unaligned)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);
	struct gpuio_account *account = thread ? READ_ONCE(thread->account) : NULL;
	struct gpuio_op *op = NULL;
	struct gpuio_row *row;

	if (unlikely(!account))
		return NULL;
	spin_lock(&account->lock);
	row = account->recent[GPUIO_ACCT_PATH_FASTPATH][write];
	if (likely(account->cgroup_id == cgroup_id(task_dfl_cgroup(current)) &&
		   account->idle_ops && gpuio_row_counts(row, key)))
		op = gpuio_open_op(account, row, thread->call.serial, unaligned);
	spin_unlock(&account->lock);
	return op;
}

/* gpuio_op_begin() for a route on the fastpath. Interrupts may be on. */
static __always_inline struct gpuio_op *gpuio_fast_begin(enum gpuio_acct_source source, bool write,
							 unsigned int gpu,
							 const struct gpuio_storage *storage,
							 u64 size, bool unaligned)
{
	struct gpuio_key key = gpuio_fast_route(source, write, gpu, storage);
	struct gpuio_op *op;
	unsigned long flags;

	local_irq_save(flags);
	op = gpuio_fast_try_begin(key, write, unaligned);
	local_irq_restore(flags);
	return likely(op) ? op : gpuio_op_begin(key, size, unaligned);
}

static __always_inline void gpuio_count_ends(struct gpuio_stats *stats, u64 start, u64 now,
					     u64 bytes)
{
	stats->row.bytes += bytes;
	/* Zero, for none yet, wraps to the greatest. */
	if (unlikely(start <= stats->first_time - 1))
		stats->first_time = start;
	stats->last_time = now;
}

static __always_inline void gpuio_count(struct gpuio_row *row, const struct gpuio_op *op, u64 now,
					u64 bytes, unsigned int error)
{
	u64 start = op->start, latency = now - start;
	struct gpuio_stats *stats;

	if (unlikely(error)) {
		gpuio_count_failure(row, op, now, bytes, error);
		return;
	}

	stats = gpuio_stats_of(row);
	if (row->key.kind == GPUIO_ROW_ROUTE) {
		row->ops++;
		row->bytes += bytes;
	}
	gpuio_count_ends(stats, start, now, bytes);
	stats->row.ops++;
	stats->row.latency_sum += latency;
	stats->unaligned += op->unaligned;
	if (unlikely(latency > stats->latency_max))
		stats->latency_max = latency;
	stats->size_hist[gpuio_size_bucket(bytes)]++;
	stats->latency_hist[gpuio_latency_bucket(latency)]++;
	gpuio_pmu_count(row->key.path, row->key.direction, row->key.gpu, bytes, latency, false);
}

static __always_inline void gpuio_close_op(struct gpuio_op *op, u64 now)
{
	struct gpuio_account *account = op->account;

	op->row = NULL;
	op->next_idle = account->idle_ops;
	account->idle_ops = op;
	account->changed = now;
}

static __always_inline void __gpuio_op_end(struct gpuio_op *op, u64 bytes, unsigned int error)
{
	struct gpuio_account *account = op->account;
	u64 now;

	spin_lock(&account->lock);
	if (unlikely(!account->thread))
		gpuio_cgroup_defer(account->cgroup);
	else if (READ_ONCE(account->thread->process->uses_library))
		gpuio_request_credit(account->thread, op, bytes, error);
	now = gpuio_now();
	gpuio_count(op->row, op, now, bytes, error);
	gpuio_close_op(op, now);
	spin_unlock(&account->lock);
}

#endif /* GPUIO_COUNT_H */
