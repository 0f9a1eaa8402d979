/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With op.c, this is the only code that writes an account's counters.
 * It is inline because in the block hooks calls would be a third of the cost.
 * Unless it says otherwise, it needs interrupts off, which also stands for RCU.
 */
#ifndef GPUIO_COUNT_H
#define GPUIO_COUNT_H

#include "acct/account.h"
#include "acct/pmu.h"
#include "acct/row_add.h"
#include "base/memory.h"

/* Ops that a row has had in flight beyond this many are freed when they end. */
#define GPUIO_OPS_KEPT	1024

/*
 * Is told of each transfer that ends in a process which calls a library, with
 * interrupts off and before whoever waits for it is woken. The library layer sets it.
 */
extern void (*gpuio_transfer_observer)(struct gpuio_thread *thread, const struct gpuio_op *op,
				       u64 bytes, unsigned int error);

/* The rare path. The account is locked. */
void gpuio_count_failure(struct gpuio_row *row, const struct gpuio_op *op, u64 now, u64 bytes,
			 unsigned int error);

static __always_inline void gpuio_join_flight(struct gpuio_stats *stats,
					      struct gpuio_flight *flight)
{
	if (likely(!stats->in_flight++))
		stats->first_flight = flight;
	else
		list_add_tail(&flight->ring, &stats->first_flight->ring);
}

/* Return: how many are left. */
static __always_inline u64 gpuio_leave_flight(struct gpuio_stats *stats,
					      struct gpuio_flight *flight)
{
	if (likely(!--stats->in_flight))
		return 0;
	if (stats->first_flight == flight)
		stats->first_flight = list_next_entry(flight, ring);
	list_del_init(&flight->ring);
	return stats->in_flight;
}

/* The account is locked, and has an idle op. @stats is @row's. */
static __always_inline struct gpuio_op *gpuio_open_op(struct gpuio_account *account,
						      struct gpuio_row *row,
						      struct gpuio_stats *stats, u32 call,
						      bool unaligned)
{
	struct gpuio_op *op = account->idle_ops;

	account->idle_ops = op->next_idle;
	op->row = row;
	op->unaligned = unaligned;
	op->call = call;
	gpuio_join_flight(stats, &op->flight);
	op->flight.start = gpuio_now();
	account->changed = op->flight.start;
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
		op = gpuio_open_op(account, row, row->stats, thread->call, unaligned);
	spin_unlock(&account->lock);
	return op;
}

/* Return: the stats row that it went to. */
static __always_inline struct gpuio_stats *gpuio_count(struct gpuio_row *row,
						       const struct gpuio_op *op, u64 now,
						       u64 bytes, unsigned int error)
{
	u64 start = op->flight.start;
	struct gpuio_stats *stats;

	if (unlikely(error)) {
		gpuio_count_failure(row, op, now, bytes, error);
		return gpuio_stats_of(row);
	}
	stats = gpuio_add_success(row, start, now, bytes, op->unaligned);
	gpuio_pmu_count(row->key.path, row->key.direction, row->key.gpu, bytes, now - start, false);
	return stats;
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

static __always_inline void __gpuio_op_end(struct gpuio_op *op, u64 bytes, unsigned int error)
{
	struct gpuio_account *account = op->account;
	u64 now;

	spin_lock(&account->lock);
	if (unlikely(!account->thread))
		gpuio_cgroup_defer(account->cgroup);
	else if (READ_ONCE(account->thread->process->library))
		gpuio_transfer_observer(account->thread, op, bytes, error);
	now = gpuio_now();
	gpuio_close_op(account, gpuio_count(op->row, op, now, bytes, error), op, now);
	spin_unlock(&account->lock);
}

#endif /* GPUIO_COUNT_H */
