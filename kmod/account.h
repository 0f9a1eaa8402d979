/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An account holds what one thread did in one cgroup. It is all that a transfer
 * writes. Every total is the sum of live accounts and of a ledger into which
 * finished accounts were folded.
 */
#ifndef GPUIO_ACCOUNT_H
#define GPUIO_ACCOUNT_H

#include <linux/cgroup.h>

#include "ledger.h"

/**
 * struct gpuio_account - One thread's counts in one cgroup.
 * @lock: Taken with interrupts off. Guards the fields down to @ledger, and the ops.
 * @cgroup_id: Of @cgroup, or 0 once it takes no more ops.
 * @idle_ops: Ops to be used again.
 * @changed: When an op last began or ended.
 * @recent: For each path and direction, the row that was used last.
 * @ops: Every op that it has, idle or not.
 * @ledger: The counts.
 * @thread: NULL for what kernel workers submit.
 * @cgroup: Where the I/O was submitted.
 * @in_thread: In the thread's accounts.
 * @in_cgroup: In the cgroup's accounts.
 * @rcu: Its thread may be about to lock it when it is freed.
 */
struct gpuio_account {
	spinlock_t lock; /* the account */
	u64 cgroup_id;
	struct gpuio_op *idle_ops;
	u64 changed;
	struct gpuio_row *recent[GPUIO_NR_PATHS][GPUIO_NR_DIRECTIONS];
	struct gpuio_op *ops;
	struct gpuio_ledger ledger;
	struct gpuio_thread *thread;
	struct gpuio_cgroup *cgroup;
	struct list_head in_thread;
	struct list_head in_cgroup;
	struct rcu_head rcu;
};

/**
 * gpuio_account_open() - Find or make the account for what is being submitted.
 * @cgrp: The cgroup to charge.
 * @owned: Whether the current task is the submitter.
 *
 * Context: Interrupts off.
 * Return: The account, locked; or NULL for want of memory.
 */
struct gpuio_account *gpuio_account_open(struct cgroup *cgrp, bool owned);

/**
 * gpuio_account_sum() - Add an account's counts and its ops in flight to a reader's sum.
 * @account: Which. The caller holds gpuio_lock.
 * @sum: The reader's.
 * @want: Which parts, as enum gpuio_acct_want.
 *
 * Return: 0 or -ENOMEM.
 */
int gpuio_account_sum(struct gpuio_account *account, struct gpuio_ledger *sum, u32 want);

/**
 * gpuio_account_fold() - Hand an account's counts to its owners, and free it.
 * @account: Which. The caller holds gpuio_lock.
 *
 * Return: 0; or -EBUSY or -ENOMEM, and then the caller should try again later.
 */
int gpuio_account_fold(struct gpuio_account *account);

/**
 * gpuio_account_free() - Unlink and free an account that no op is using.
 * @account: Which.
 */
void gpuio_account_free(struct gpuio_account *account);

/* What was folded from accounts without a thread. Under gpuio_lock. */
extern struct gpuio_ledger gpuio_unowned;

#endif /* GPUIO_ACCOUNT_H */
