/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The common path of op.c, which with it is the only code that writes counters.
 * It is inline so that the block hooks, where calls would be a third of the
 * cost, make none. Everything here needs interrupts off, which also stands for RCU.
 */
#ifndef GPUIO_COUNT_H
#define GPUIO_COUNT_H

#include "account.h"
#include "cgroup.h"
#include "op.h"
#include "pmu.h"
#include "task.h"

/* The rare paths. The account is locked. */
struct gpuio_row *gpuio_look_up_row(struct gpuio_account *account, struct gpuio_key key);
struct gpuio_op *gpuio_new_op(struct gpuio_account *account);
void gpuio_count_failure(struct gpuio_row *row, const struct gpuio_op *op, u64 now, u64 bytes,
			 unsigned int error);

static __always_inline void gpuio_unlock_account(struct gpuio_account *account)
{
	__acquire(&account->lock);
	spin_unlock(&account->lock);
}

/* Return: the current task's account, locked; or NULL. */
static __always_inline struct gpuio_account *gpuio_lock_own_account(void)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);
	struct gpuio_account *account = thread ? READ_ONCE(thread->account) : NULL;

	if (likely(account)) {
		spin_lock(&account->lock);
		__release(&account->lock);
		if (likely(account->cgroup_id == cgroup_id(task_dfl_cgroup(current))))
			return account;
		gpuio_unlock_account(account);
	}
	return gpuio_account_open(task_dfl_cgroup(current), gpuio_current_is_owner());
}

static __always_inline struct gpuio_row *gpuio_get_row(struct gpuio_account *account,
						       struct gpuio_key key)
{
	struct gpuio_row *row = account->recent[key.path];

	if (likely(row && row->key.what == key.what && row->key.where == key.where))
		return row;
	return gpuio_look_up_row(account, key);
}

static __always_inline struct gpuio_op *gpuio_open_op(struct gpuio_account *account,
						      struct gpuio_key key, bool unaligned)
{
	struct gpuio_row *row = gpuio_get_row(account, key);
	struct gpuio_op *op = account->idle_ops;

	if (unlikely(!row))
		return NULL;
	if (unlikely(!op)) {
		op = gpuio_new_op(account);
		if (!op)
			return NULL;
	}

	account->idle_ops = op->next_idle;
	op->row = row;
	op->unaligned = unaligned;
	op->call = likely(account->thread) ? account->thread->call.serial : 0;
	op->start = gpuio_now();
	account->changed = op->start;
	return op;
}

static __always_inline struct gpuio_op *__gpuio_op_begin(struct gpuio_key key, u64 size,
							 bool unaligned)
{
	struct gpuio_account *account = gpuio_lock_own_account();
	struct gpuio_op *op = NULL;

	if (likely(account)) {
		op = gpuio_open_op(account, key, unaligned);
		gpuio_unlock_account(account);
	}
	if (unlikely(!op))
		gpuio_lose_op(key.path, size);
	return op;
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
