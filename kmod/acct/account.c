// SPDX-License-Identifier: GPL-2.0

#include "acct/account.h"
#include "base/memory.h"

LIST_HEAD(gpuio_accounts);
unsigned int gpuio_nr_accounts;
LIST_HEAD(gpuio_unowned_accounts);

/* Changed under gpuio_links. It holds the accounts that are not closed. */
static DEFINE_HASHTABLE(by_owners, GPUIO_TASK_BITS);
static u64 last_serial;

static unsigned long key_of(const struct gpuio_thread *thread, u64 cgroup_id)
{
	return (unsigned long)thread + cgroup_id;
}

struct list_head *gpuio_account_list(const struct gpuio_account *account, enum gpuio_owner owner)
{
	struct gpuio_thread *thread = account->thread;

	if (owner == GPUIO_OWNER_SYSTEM)
		return &gpuio_accounts;
	if (owner == GPUIO_OWNER_CGROUP)
		return &account->cgroup->accounts;
	if (owner == GPUIO_OWNER_PROCESS)
		return thread ? &thread->process->accounts : &gpuio_unowned_accounts;
	return thread ? &thread->accounts : NULL;
}

static struct gpuio_account *find_account(const struct gpuio_thread *thread, u64 cgroup_id)
{
	struct gpuio_account *account;

	hash_for_each_possible_rcu(by_owners, account, hash, key_of(thread, cgroup_id),
				   irqs_disabled()) {
		if (account->thread == thread && READ_ONCE(account->cgroup_id) == cgroup_id)
			return account;
	}
	return NULL;
}

static struct gpuio_account *new_account(struct gpuio_thread *thread, struct cgroup *cgrp)
{
	/* Refusing a worker would spoil everybody's coverage, and each cgroup has one at most. */
	unsigned int payer = thread ? thread->process->payer : GPUIO_PAYER_OVERDRAW, owner;
	struct gpuio_cgroup *cgroup = gpuio_cgroup_get(cgrp, payer);
	struct gpuio_account *account;
	struct list_head *list;

	if (!cgroup)
		return NULL;
	gpuio_cgroup_add_user(cgroup, thread ? gpuio_user(current_cred()) : GLOBAL_ROOT_UID);
	if (!thread)
		payer = cgroup->own.payer;
	account = gpuio_alloc(sizeof(*account), payer, GPUIO_GFP_HOOK);
	if (!account)
		return NULL;
	spin_lock_init(&account->lock);
	account->cgroup_id = cgroup->id;
	account->changed = gpuio_now();
	account->ledger = (struct gpuio_ledger){ .payer = payer, .live = true };
	account->busy.process = thread ? thread->process : NULL;
	account->busy.cgroup = cgroup;
	account->busy.payer = payer;
	account->thread = thread;
	account->cgroup = cgroup;
	account->serial = ++last_serial;
	WRITE_ONCE(gpuio_nr_accounts, gpuio_nr_accounts + 1);

	for (owner = 0; owner < GPUIO_NR_OWNERS; owner++) {
		list = gpuio_account_list(account, owner);
		if (list)
			list_add_tail_rcu(&account->links[owner], list);
	}
	hash_add_rcu(by_owners, &account->hash, key_of(thread, cgroup->id));
	return account;
}

/* Return: false, with the lock not held, if it has been closed. */
static bool lock_if_open(struct gpuio_account *account)
{
	gpuio_lock_quickly(&account->lock);
	if (!account->cgroup_id) {
		gpuio_unlock_quickly(&account->lock);
		return false;
	}
	__release(&account->lock);
	return true;
}

struct gpuio_account *gpuio_account_open(struct cgroup *cgrp, bool owned)
{
	struct gpuio_thread *thread = owned ? gpuio_thread_get() : NULL;
	struct gpuio_account *account;

	if (owned && !thread)
		return NULL;

	account = find_account(thread, cgroup_id(cgrp));
	if (!account || !lock_if_open(account)) {
		spin_lock(&gpuio_links);
		account = find_account(thread, cgroup_id(cgrp)) ?: new_account(thread, cgrp);
		if (account)
			lock_if_open(account);
		spin_unlock(&gpuio_links);
	}
	/* It cannot be closed while it is locked, so gpuio_account_free() will see this. */
	if (account && thread)
		WRITE_ONCE(thread->account, account);
	return account;
}

/* The oldest transfer of each row stands for those in flight. Calls and batches are none. */
static void flush_time(struct gpuio_account *account)
{
	const struct gpuio_op *op;
	struct gpuio_row *row;

	gpuio_for_each_row(row, &account->ledger) {
		if (row->key.kind != GPUIO_ROW_STATS || !gpuio_stats_of(row)->in_flight)
			continue;
		op = container_of(gpuio_stats_of(row)->first_flight, struct gpuio_op, flight);
		if (op->row->key.kind == GPUIO_ROW_ROUTE)
			gpuio_busy_add(&account->busy, op->row->key.device, op->flight.start,
				       gpuio_now());
	}
	gpuio_busy_flush(&account->busy);
}

int gpuio_account_sum(struct gpuio_account *account, struct gpuio_ledger *sum, u32 want)
{
	struct gpuio_row *newest;
	bool complete;
	int err;

	/* Rows are reserved without the lock, so start again if one was added meanwhile. */
	do {
		newest = gpuio_ledger_newest(&account->ledger);
		err = gpuio_ledger_reserve(sum, &account->ledger, want);
		if (err)
			return err;

		spin_lock_irq(&account->lock);
		complete = newest == account->ledger.newest;
		if (complete)
			gpuio_ledger_add(sum, &account->ledger, want);
		if (want & GPUIO_ACCT_WANT_TIME)
			flush_time(account);
		spin_unlock_irq(&account->lock);
	} while (!complete);
	return 0;
}

static bool has_open_ops(struct gpuio_account *account)
{
	struct gpuio_row *row;

	gpuio_for_each_row(row, &account->ledger) {
		if (row->key.kind == GPUIO_ROW_STATS && gpuio_stats_of(row)->in_flight)
			return true;
	}
	return account->in_doubt;
}

bool gpuio_account_close(struct gpuio_account *account)
{
	bool idle;

	spin_lock_irq(&gpuio_links);
	spin_lock(&account->lock);
	idle = !has_open_ops(account);
	if (idle) {
		WRITE_ONCE(account->cgroup_id, 0);
		hash_del_rcu(&account->hash);
	}
	spin_unlock(&gpuio_links);
	if (idle)
		gpuio_busy_flush(&account->busy);
	spin_unlock_irq(&account->lock);
	return idle;
}

void gpuio_account_free(struct gpuio_account *account)
{
	unsigned int payer = account->ledger.payer, owner;
	struct gpuio_op *op, *next;

	spin_lock_irq(&gpuio_links);
	WRITE_ONCE(gpuio_nr_accounts, gpuio_nr_accounts - 1);
	for (owner = 0; owner < GPUIO_NR_OWNERS; owner++) {
		if (gpuio_account_list(account, owner))
			list_del_rcu(&account->links[owner]);
	}
	if (account->thread)
		cmpxchg(&account->thread->account, account, NULL);
	spin_unlock_irq(&gpuio_links);

	for (op = account->idle_ops; op; op = next) {
		next = op->next_idle;
		gpuio_free(op, sizeof(*op), payer);
		cond_resched();
	}
	gpuio_busy_free(&account->busy);
	gpuio_ledger_free(&account->ledger);
	gpuio_uncharge(sizeof(*account), payer);
	kfree_rcu(account, rcu);
}
