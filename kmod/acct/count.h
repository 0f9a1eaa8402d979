/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With op.c, this is the only code that writes an account's counters.
 * It is inline because in the block hooks calls would be a third of the cost.
 * It needs interrupts off, which also stands for RCU.
 */
#ifndef GPUIO_COUNT_H
#define GPUIO_COUNT_H

#include "acct/account.h"
#include "acct/file_count.h"
#include "acct/pmu.h"
#include "base/memory.h"

/* Ops that a row has had in flight beyond this many are freed when they end. */
#define GPUIO_OPS_KEPT	1024

static inline void gpuio_join_flight(struct gpuio_stats *stats, struct gpuio_flight *flight)
{
	if (likely(!stats->in_flight++))
		stats->first_flight = flight;
	else
		list_add_tail(&flight->ring, &stats->first_flight->ring);
}

/* Return: how many are left. */
static inline u64 gpuio_leave_flight(struct gpuio_stats *stats, struct gpuio_flight *flight)
{
	if (likely(!--stats->in_flight))
		return 0;
	if (stats->first_flight == flight)
		stats->first_flight = list_next_entry(flight, ring);
	list_del_init(&flight->ring);
	return stats->in_flight;
}

/* The account is locked. Return: NULL if it has no such row. */
static __always_inline struct gpuio_row *gpuio_recent_row(struct gpuio_account *account,
							  struct gpuio_key key,
							  enum gpuio_acct_path path, bool write)
{
	struct gpuio_row **recent = account->recent[path] + write;

	if (likely(gpuio_row_counts(*recent, key)))
		return *recent;
	*recent = gpuio_ledger_find(&account->ledger, key);
	return *recent;
}

/* The account is locked, and has an idle op. @stats is @row's. */
static inline struct gpuio_op *gpuio_open_op(struct gpuio_account *account, struct gpuio_row *row,
					     struct gpuio_stats *stats, u64 now)
{
	struct gpuio_op *op = account->idle_ops;

	account->idle_ops = op->next_idle;
	account->changed = now;
	op->row = row;
	op->flight.start = now;
	gpuio_join_flight(stats, &op->flight);
	return op;
}

/*
 * For the current task's @thread, if it has had this row before in this cgroup. @path and
 * @write repeat the key's, which compilers are slow to take from it.
 * Return: NULL if gpuio_op_begin() is needed. The caller sets op->unaligned.
 */
static __always_inline struct gpuio_op *gpuio_op_try_begin(struct gpuio_thread *thread,
							   struct gpuio_key key,
							   enum gpuio_acct_path path, bool write)
{
	struct gpuio_account *account = thread ? READ_ONCE(thread->account) : NULL;
	struct gpuio_op *op = NULL;
	struct gpuio_row *row = NULL;
	struct gpuio_stats *stats;

	if (unlikely(!account))
		return NULL;
	gpuio_lock_quickly(&account->lock);
	/* A closed account's rows may have been freed. */
	if (likely(account->cgroup_id == cgroup_id(task_dfl_cgroup(current))))
		row = gpuio_recent_row(account, key, path, write);
	if (likely(row) && likely(account->idle_ops)) {
		stats = key.kind == GPUIO_ROW_ROUTE ? gpuio_small_row(row)->stats :
						      gpuio_stats_of(row);
		op = gpuio_open_op(account, row, stats, gpuio_now());
	}
	gpuio_unlock_quickly(&account->lock);
	return op;
}

static __always_inline void gpuio_close_op(struct gpuio_account *account, struct gpuio_stats *stats,
					   struct gpuio_op *op, u64 now)
{
	account->changed = now;
	if (unlikely(gpuio_leave_flight(stats, &op->flight) >= GPUIO_OPS_KEPT)) {
		gpuio_free(op, sizeof(*op), account->ledger.payer);
		return;
	}
	op->next_idle = account->idle_ops;
	account->idle_ops = op;
}

/*
 * Count a new op for a file too, which the caller holds; or NULL. Two ops that begin at once may
 * both set the time, and one that begins as the last ends may leave it. Neither matters.
 */
static inline void gpuio_op_set_file(struct gpuio_op *op, struct gpuio_file *file)
{
	op->file = file;
	if (unlikely(!file))
		return;
	if (!atomic_read_acquire(&file->in_flight))
		WRITE_ONCE(file->busy_since, op->flight.start);
	/* Whoever sees it in flight must not take an old time for the start. */
	smp_mb__before_atomic();
	atomic_inc(&file->in_flight);
}

static inline void gpuio_op_clear_file(struct gpuio_op *op)
{
	/* Pairs with evict() and gpuio_op_set_file(). */
	smp_mb__before_atomic();
	atomic_dec(&op->file->in_flight);
	op->file = NULL;
}

static inline void gpuio_tell_pmu(const struct gpuio_row *row, const struct gpuio_op *op, u64 now,
				  u64 bytes)
{
	if (gpuio_pmu_is_used())
		gpuio_pmu_count(row->key.path, row->key.direction, row->key.gpu, bytes,
				now - op->flight.start, false);
}

/* The op's account is locked. Whoever evicts the file takes its lock first. */
static __always_inline void gpuio_leave_file(struct gpuio_op *op, struct gpuio_key key,
					     unsigned int path, const struct gpuio_result *result)
{
	struct gpuio_file *file = op->file;

	gpuio_lock_quickly(&file->lock);
	gpuio_file_count(file, op->row, key, path, result);
	gpuio_file_was_busy(file, READ_ONCE(file->busy_since), result->end);
	gpuio_op_clear_file(op);
	gpuio_unlock_quickly(&file->lock);
}

void gpuio_op_succeed_on_file(struct gpuio_op *op, u64 now, u64 bytes);

/* End a transfer on the fastpath that has succeeded. */
static __always_inline void gpuio_fast_succeed(struct gpuio_op *op, u64 bytes)
{
	struct gpuio_account *account = op->account;
	struct gpuio_row *route = op->row;
	u64 now;

	gpuio_lock_quickly(&account->lock);
	if (unlikely(!account->thread))
		gpuio_cgroup_defer(account->cgroup);
	now = gpuio_now();
	gpuio_route_add_success(route, op->flight.start, now, bytes, op->unaligned);
	gpuio_busy_add(&account->busy, route->key.device, op->flight.start, now);
	gpuio_tell_pmu(route, op, now, bytes);
	if (op->file)
		gpuio_op_succeed_on_file(op, now, bytes);
	gpuio_close_op(account, gpuio_small_row(route)->stats, op, now);
	gpuio_unlock_quickly(&account->lock);
}

#endif /* GPUIO_COUNT_H */
