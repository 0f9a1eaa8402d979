/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An account holds what one thread did in one cgroup. It is all that a transfer
 * writes. Every total is the sum of live accounts and of a ledger into which
 * finished and idle accounts were folded.
 */
#ifndef GPUIO_ACCOUNT_H
#define GPUIO_ACCOUNT_H

#include "acct/busy.h"

/* Whose lists an account is in. One without a thread has gpuio_unowned_accounts for a process. */
enum gpuio_owner {
	GPUIO_OWNER_SYSTEM,
	GPUIO_OWNER_CGROUP,
	GPUIO_OWNER_PROCESS,
	GPUIO_OWNER_THREAD,
	GPUIO_NR_OWNERS
};

/**
 * struct gpuio_op - A transfer in flight.
 * @flight: When it began, and its place in @row's ring. Alone in a ring while idle or in doubt.
 * @row: What it will be counted in.
 * @account: Its submitter's.
 * @file: From gpuio_op_set_file(), or NULL.
 * @unaligned: Whether size, offset or buffer is off a 4 KiB boundary.
 * @doubt: An enum gpuio_doubt.
 * @error: For the source's use.
 * @may_skip_cache: For the source's use.
 * @size: For the source's use.
 * @left: For the source's use.
 * @moved: For the source's use.
 * @object: For the source's use.
 * @tag: For the source's use.
 * @id: See pending.h.
 * @next_pending: See pending.h.
 * @next_idle: In the account's idle ops.
 */
struct gpuio_op {
	struct gpuio_flight flight;
	struct gpuio_row *row;
	struct gpuio_account *account;
	struct gpuio_file *file;
	bool unaligned;
	u8 doubt;
	u16 error;
	bool may_skip_cache;
	u64 size;
	u64 left;
	u64 moved;
	void *object;
	u64 tag;
	unsigned long id;
	struct gpuio_op *next_pending;
	struct gpuio_op *next_idle;
};

/**
 * struct gpuio_account - One thread's counts in one cgroup.
 * @lock: Taken with interrupts off. Guards the fields down to @ledger, and the ops.
 * @in_doubt: Ops that are open but not shown as in flight.
 * @cgroup_id: Of @cgroup, or 0 once it takes no more ops.
 * @idle_ops: Ops to be used again.
 * @changed: When it was made, or an op last began or ended.
 * @busy: The time of its transfers, on its way to those who share it.
 * @recent: For each path and direction, the row that was used last, or NULL.
 * @ledger: The counts.
 * @thread: NULL for what kernel workers submit.
 * @cgroup: Where the I/O was submitted.
 * @hash: In the table by @thread and @cgroup.
 * @links: By enum gpuio_owner.
 * @serial: Grows along each of @links.
 * @rcu: Its thread may be about to lock it when it is freed.
 */
struct gpuio_account {
	spinlock_t lock; /* the account */
	unsigned int in_doubt;
	u64 cgroup_id;
	struct gpuio_op *idle_ops;
	u64 changed;
	struct gpuio_busy busy;
	struct gpuio_row *recent[GPUIO_NR_PATHS][GPUIO_NR_DIRECTIONS];
	struct gpuio_ledger ledger;
	struct gpuio_thread *thread;
	struct gpuio_cgroup *cgroup;
	struct hlist_node hash;
	struct list_head links[GPUIO_NR_OWNERS];
	u64 serial;
	struct rcu_head rcu;
};

/* They change under gpuio_links. */
extern struct list_head gpuio_accounts;
extern unsigned int gpuio_nr_accounts;
extern struct list_head gpuio_unowned_accounts;

static inline struct gpuio_account *gpuio_account_of(struct list_head *link, enum gpuio_owner owner)
{
	return container_of(link - owner, struct gpuio_account, links[0]);
}

/* Return: NULL for a thread's list, if it has no thread. */
struct list_head *gpuio_account_list(const struct gpuio_account *account, enum gpuio_owner owner);

/**
 * gpuio_account_open() - Find or make the account for what is being submitted.
 * @cgrp: The cgroup to charge.
 * @owned: Whether the current task is the submitter.
 *
 * Context: Interrupts off. It takes gpuio_links only to make one.
 * Return: The account, under gpuio_lock_quickly(); or NULL for want of memory.
 */
struct gpuio_account *gpuio_account_open(struct cgroup *cgrp, bool owned);

/* The rest needs gpuio_lock. */

/*
 * Add its counts and its ops in flight to a reader's sum. If time is wanted, bring the I/O time of
 * its owners up to date. Return: 0 or -ENOMEM.
 */
int gpuio_account_sum(struct gpuio_account *account, struct gpuio_ledger *sum, u32 want);

/* Return: false if an op is open. Otherwise its ledger will not change again. */
bool gpuio_account_close(struct gpuio_account *account);

/* Unlink and free one that is closed. */
void gpuio_account_free(struct gpuio_account *account);

#endif /* GPUIO_ACCOUNT_H */
