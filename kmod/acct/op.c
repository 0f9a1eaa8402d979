// SPDX-License-Identifier: GPL-2.0

#include "acct/op.h"
#include "base/gpu.h"
#include "base/memory.h"

static void count_lost(u64 size)
{
	gpuio_lose(GPUIO_ACCT_LOSS_KIND_OPS, 1);
	/* Anybody can ask for any size. No system call moves more than this. */
	gpuio_lose(GPUIO_ACCT_LOSS_KIND_BYTES, min_t(u64, size, MAX_RW_COUNT));
}

void gpuio_lose_op(enum gpuio_acct_path path, u64 size)
{
	/* The bytes of a call are those of its transfers. */
	count_lost(path == GPUIO_ACCT_PATH_CALL || path == GPUIO_ACCT_PATH_BATCH ? 0 : size);
	gpuio_task_mark(current, gpuio_covered_of(path), GPUIO_ACCT_CAUSE_LOST);
}

void gpuio_lose_unreadable(enum gpuio_acct_path path)
{
	gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
	gpuio_task_mark(current, gpuio_covered_of(path), GPUIO_ACCT_CAUSE_LOST);
}

static void mark_owners(struct gpuio_account *account, struct gpuio_key key, unsigned int cause)
{
	u64 now = gpuio_now();

	gpuio_gap_add(account->thread ? account->thread->process : NULL, account->cgroup,
		      gpuio_gpu_bit(key.gpu),
		      &(struct gpuio_gap){ gpuio_covered_of(key.path), cause, now, now });
}

static void unlock_account(struct gpuio_account *account)
{
	__acquire(&account->lock);
	gpuio_unlock_quickly(&account->lock);
}

/* @thread is the current task's, or NULL. Return: its account, locked; or NULL. */
static __always_inline struct gpuio_account *lock_account_of(struct gpuio_thread *thread)
{
	struct gpuio_account *account = thread ? READ_ONCE(thread->account) : NULL;

	if (likely(account)) {
		gpuio_lock_quickly(&account->lock);
		__release(&account->lock);
		if (likely(account->cgroup_id == cgroup_id(task_dfl_cgroup(current))))
			return account;
		unlock_account(account);
	}
	return gpuio_account_open(task_dfl_cgroup(current), gpuio_current_is_owner());
}

static __always_inline struct gpuio_account *lock_own_account(void)
{
	return lock_account_of(gpuio_thread_find(current));
}

static noinline struct gpuio_row *add_row(struct gpuio_account *account, struct gpuio_key key)
{
	struct gpuio_row *row = gpuio_ledger_get(&account->ledger, key, GPUIO_GFP_HOOK);
	u64 *unknown_since = &gpuio_unknown_gpu_since[gpuio_covered_of(key.path)];

	if (key.gpu == GPUIO_GPU_UNKNOWN && !READ_ONCE(*unknown_since))
		WRITE_ONCE(*unknown_since, gpuio_now());
	if (row && account->thread)
		gpuio_thread_did_io(account->thread, key.path == GPUIO_ACCT_PATH_BYPASS);
	return row;
}

static __always_inline struct gpuio_row *get_row(struct gpuio_account *account,
						 struct gpuio_key key)
{
	struct gpuio_row *row = gpuio_recent_row(account, key, key.path, key.direction);

	return likely(row) ? row : add_row(account, key);
}

static noinline bool add_idle_op(struct gpuio_account *account)
{
	struct gpuio_op *op = gpuio_alloc(sizeof(*op), account->ledger.payer, GPUIO_GFP_HOOK);

	if (!op)
		return false;
	op->account = account;
	INIT_LIST_HEAD(&op->flight.ring);
	account->idle_ops = op;
	return true;
}

static struct gpuio_op *open_op(struct gpuio_account *account, struct gpuio_key key, bool unaligned)
{
	struct gpuio_row *row = get_row(account, key);
	struct gpuio_op *op;

	if (unlikely(!row || (!account->idle_ops && !add_idle_op(account))))
		return NULL;
	op = gpuio_open_op(account, row, gpuio_stats_of(row), gpuio_now());
	op->unaligned = unaligned;
	return op;
}

struct gpuio_op *gpuio_op_begin(struct gpuio_key key, u64 size, bool unaligned)
{
	struct gpuio_account *account;
	struct gpuio_op *op = NULL;
	unsigned long flags;

	local_irq_save(flags);
	account = lock_own_account();
	if (likely(account)) {
		op = open_op(account, key, unaligned);
		unlock_account(account);
	}
	local_irq_restore(flags);

	if (unlikely(!op))
		gpuio_lose_op(key.path, size);
	return op;
}

struct gpuio_op *gpuio_op_begin_unowned(struct cgroup *cgrp, struct gpuio_key key, u64 size,
					bool unaligned)
{
	struct gpuio_account *account;
	struct gpuio_op *op = NULL;
	unsigned long flags;

	local_irq_save(flags);
	account = gpuio_account_open(cgrp, false);
	if (account) {
		op = open_op(account, key, unaligned);
		gpuio_cgroup_defer(account->cgroup);
		unlock_account(account);
	}
	local_irq_restore(flags);

	if (!op) {
		count_lost(size);
		gpuio_coverage_blip(GPUIO_FASTPATH, GPUIO_ACCT_CAUSE_LOST);
	}
	return op;
}

/* Return: the key under which it was counted. */
static noinline struct gpuio_key count_failure(struct gpuio_account *account, struct gpuio_row *row,
					       const struct gpuio_result *result)
{
	struct gpuio_key key = row->key;
	struct gpuio_row *by_errno;

	if (key.kind == GPUIO_ROW_ROUTE) {
		key.error = min_t(unsigned int, result->error, GPUIO_ERRNO_OTHER);
		by_errno = gpuio_ledger_get(&account->ledger, key, GPUIO_GFP_HOOK);
		if (by_errno)
			row = by_errno;
		else
			gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	}
	gpuio_add_failure(row, result->start, result->end, result->bytes);
	if (gpuio_pmu_is_used())
		gpuio_pmu_count(key.path, key.direction, key.gpu, result->bytes, 0, true);
	return key;
}

static __always_inline void count_success(struct gpuio_row *row, bool is_route,
					  const struct gpuio_result *result)
{
	if (is_route) {
		gpuio_route_add_success(row, result->start, result->end, result->bytes,
					result->unaligned);
		gpuio_add_origins(row, result->cached, result->fetched);
	} else {
		gpuio_stats_add_success(gpuio_stats_of(row), result->start, result->end,
					result->bytes, result->unaligned);
	}
	if (gpuio_pmu_is_used())
		gpuio_pmu_count(row->key.path, row->key.direction, row->key.gpu, result->bytes,
				result->end - result->start, false);
}

void gpuio_op_succeed_on_file(struct gpuio_op *op, u64 now, u64 bytes)
{
	gpuio_leave_file(op, op->row->key, GPUIO_ACCT_PATH_FASTPATH, &(struct gpuio_result){
		op->flight.start, now, bytes, .unaligned = op->unaligned,
	});
}

/* The thread's next copy through host memory may be the library's answer to a refusal. */
static void tell_submitter(struct gpuio_thread *thread, const struct gpuio_op *op,
			   unsigned int error)
{
	WRITE_ONCE(thread->attempt.gpu, op->row->key.gpu);
	if (error)
		WRITE_ONCE(thread->attempt.error, error);
}

void gpuio_op_end(struct gpuio_op *op, u64 bytes, unsigned int error)
{
	struct gpuio_result result = {
		.start = op->flight.start, .bytes = bytes, .fetched = bytes, .error = error,
		.unaligned = op->unaligned,
	};
	struct gpuio_account *account = op->account;
	struct gpuio_key key = op->row->key;
	unsigned long flags;

	local_irq_save(flags);
	gpuio_lock_quickly(&account->lock);
	if (unlikely(!account->thread))
		gpuio_cgroup_defer(account->cgroup);
	else if (key.path == GPUIO_ACCT_PATH_FASTPATH)
		tell_submitter(account->thread, op, error);
	result.end = gpuio_now();
	if (unlikely(error))
		key = count_failure(account, op->row, &(struct gpuio_result){
			result.start, result.end, bytes, .error = error,
		});
	else
		count_success(op->row, key.kind == GPUIO_ROW_ROUTE, &result);
	if (key.kind == GPUIO_ROW_ROUTE)
		gpuio_busy_add(&account->busy, key.device, result.start, result.end);
	if (op->file)
		gpuio_leave_file(op, key, key.path, &result);
	gpuio_close_op(account, gpuio_stats_of(op->row), op, result.end);
	gpuio_unlock_quickly(&account->lock);
	local_irq_restore(flags);
}

static void count_late(struct gpuio_account *account, struct gpuio_row *route,
		       struct gpuio_file *file, u64 file_time, const struct gpuio_result *result)
{
	bool timed = result->start < result->end;
	struct gpuio_key key = route->key;

	if (result->error)
		key = count_failure(account, route, result);
	else
		count_success(route, true, result);
	if (timed)
		gpuio_busy_add(&account->busy, key.device, result->start, result->end);
	if (!file)
		return;
	gpuio_lock_quickly(&file->lock);
	gpuio_file_count(file, route, key, key.path, result);
	if (timed)
		gpuio_file_was_busy_unseen(file, result->start, result->end, file_time);
	gpuio_unlock_quickly(&file->lock);
}

void gpuio_op_count(struct gpuio_key route, struct gpuio_file *file, u64 file_time,
		    struct gpuio_result *result)
{
	struct gpuio_account *account;
	struct gpuio_row *row = NULL;
	unsigned long flags;

	local_irq_save(flags);
	account = lock_own_account();
	if (account) {
		row = get_row(account, route);
		result->end = gpuio_now();
		result->start = result->start ?: result->end;
		account->changed = result->end;
		if (row)
			count_late(account, row, file, file_time, result);
		unlock_account(account);
	}
	local_irq_restore(flags);
	if (!row)
		gpuio_lose_op(route.path, result->bytes);
}

static __always_inline void add_bytes(struct gpuio_account *account, struct gpuio_row *route,
				      struct gpuio_file *file, u64 bytes, u64 cached, u64 fetched)
{
	struct gpuio_row *row;

	route->bytes += bytes;
	gpuio_add_origins(route, cached, fetched);
	gpuio_count_ends(gpuio_small_row(route)->stats, account->changed, account->changed, bytes);
	if (unlikely(!file))
		return;
	gpuio_lock_quickly(&file->lock);
	row = gpuio_file_row(file, route, route->key, GPUIO_ACCT_PATH_BYPASS, false);
	if (likely(row)) {
		row->bytes += bytes;
		gpuio_add_origins(row, cached, fetched);
		gpuio_file_tally(file, GPUIO_TALLY_BYPASS_BYTES, bytes);
	}
	gpuio_unlock_quickly(&file->lock);
}

void gpuio_op_count_pages(struct gpuio_thread *thread, struct gpuio_key route, u64 bytes,
			  u64 cached, u64 fetched)
{
	struct gpuio_account *account;
	struct gpuio_row *row = NULL;
	unsigned long flags;

	local_irq_save(flags);
	account = lock_account_of(thread);
	if (likely(account)) {
		row = get_row(account, route);
		account->changed = gpuio_now();
		if (likely(row))
			add_bytes(account, row, thread->open.entry, bytes, cached, fetched);
		unlock_account(account);
	}
	local_irq_restore(flags);
	if (unlikely(!row))
		gpuio_lose_op(GPUIO_ACCT_PATH_BYPASS, bytes);
}

void gpuio_op_cancel(struct gpuio_op *op)
{
	struct gpuio_account *account = op->account;
	unsigned long flags;

	gpuio_op_set_doubt(op, GPUIO_DOUBT_NONE);
	if (op->file)
		gpuio_op_clear_file(op);
	spin_lock_irqsave(&account->lock, flags);
	gpuio_close_op(account, gpuio_stats_of(op->row), op, gpuio_now());
	spin_unlock_irqrestore(&account->lock, flags);
}

void gpuio_op_abandon(struct gpuio_op *op, enum gpuio_acct_cause cause)
{
	gpuio_lose(GPUIO_ACCT_LOSS_KIND_COMPLETIONS, 1);
	mark_owners(op->account, op->row->key, cause);
	gpuio_op_cancel(op);
}

void gpuio_op_cut_short(struct gpuio_op *op)
{
	/* A call has not completed. An entry may have, and is then missing from every total. */
	if (op->row->key.path == GPUIO_ACCT_PATH_CALL)
		gpuio_gaps_mark(&op->account->thread->process->gaps, GPUIO_CALLS,
				GPUIO_ACCT_CAUSE_INTERRUPTED, gpuio_now());
	else
		mark_owners(op->account, op->row->key, GPUIO_ACCT_CAUSE_INTERRUPTED);
	gpuio_op_cancel(op);
}

/* For an op that may be older than others of its row. Only the ring's first must be in order. */
static void rejoin_flight(struct gpuio_op *op)
{
	struct gpuio_stats *stats = gpuio_stats_of(op->row);

	gpuio_join_flight(stats, &op->flight);
	if (op->flight.start < stats->first_flight->start)
		stats->first_flight = &op->flight;
}

static void count_doubt(struct gpuio_account *account, enum gpuio_doubt doubt, int change)
{
	if (!doubt)
		return;
	account->in_doubt += change;
	gpuio_gaps_doubt(&account->thread->process->gaps, doubt, change);
	gpuio_gaps_doubt(&account->cgroup->gaps, doubt, change);
	gpuio_gaps_doubt(&gpuio_system_gaps, doubt, change);
}

void gpuio_op_set_doubt(struct gpuio_op *op, enum gpuio_doubt doubt)
{
	struct gpuio_account *account = op->account;
	unsigned long flags;

	if (op->doubt == doubt)
		return;
	spin_lock_irqsave(&account->lock, flags);
	if (!op->doubt)
		gpuio_leave_flight(gpuio_stats_of(op->row), &op->flight);
	else if (!doubt)
		rejoin_flight(op);
	count_doubt(account, doubt, 1);
	count_doubt(account, op->doubt, -1);
	op->doubt = doubt;
	account->changed = gpuio_now();
	spin_unlock_irqrestore(&account->lock, flags);
}

void gpuio_op_set_gpu(struct gpuio_op *op, unsigned int gpu)
{
	struct gpuio_account *account = op->account;
	struct gpuio_key key = op->row->key;
	struct gpuio_row *row;
	unsigned long flags;

	if (key.gpu == gpu)
		return;
	key.gpu = gpu;
	spin_lock_irqsave(&account->lock, flags);
	row = get_row(account, key);
	if (row) {
		gpuio_leave_flight(gpuio_stats_of(op->row), &op->flight);
		op->row = row;
		rejoin_flight(op);
		account->changed = gpuio_now();
	} else {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	}
	spin_unlock_irqrestore(&account->lock, flags);
}

void gpuio_event_count(const struct gpuio_event *event)
{
	struct gpuio_key key = {
		.kind = GPUIO_ROW_EVENT, .event = event->event, .gpu = event->gpu,
	};
	struct gpuio_account *account;
	struct gpuio_row *row = NULL;
	unsigned long flags;

	local_irq_save(flags);
	account = lock_own_account();
	if (account) {
		row = gpuio_ledger_get(&account->ledger, key, GPUIO_GFP_HOOK);
		if (row && !event->failed) {
			row->ops += event->ops;
			row->bytes += min(event->bytes, ~row->bytes);
			row->latency_sum += event->latency;
		} else if (row) {
			row->errors++;
		}
		account->changed = gpuio_now();
		unlock_account(account);
	}
	local_irq_restore(flags);
	if (!row)
		count_lost(0);
}
