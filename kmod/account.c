// SPDX-License-Identifier: GPL-2.0

#include "account.h"
#include "cgroup.h"
#include "memory.h"
#include "op.h"
#include "task.h"

struct gpuio_ledger gpuio_unowned = { .payer = GPUIO_PAYER_OVERDRAW };

static struct gpuio_account *new_account(struct gpuio_thread *thread, struct gpuio_cgroup *cgroup,
					 unsigned int payer)
{
	struct gpuio_account *account = gpuio_alloc(sizeof(*account), payer, GPUIO_GFP_HOOK);

	if (!account)
		return NULL;
	spin_lock_init(&account->lock);
	account->cgroup_id = cgroup->id;
	account->ledger = GPUIO_LEDGER(payer);
	account->thread = thread;
	account->cgroup = cgroup;
	list_add_tail_rcu(&account->in_cgroup, &cgroup->accounts);
	if (thread)
		list_add_rcu(&account->in_thread, &thread->accounts);
	return account;
}

static struct gpuio_account *thread_account(struct gpuio_thread *thread, struct cgroup *cgrp)
{
	unsigned int payer = thread->process->payer;
	struct gpuio_account *account;
	struct gpuio_cgroup *cgroup;

	list_for_each_entry(account, &thread->accounts, in_thread) {
		if (account->cgroup_id == cgroup_id(cgrp))
			return account;
	}
	cgroup = gpuio_cgroup_get(cgrp, payer);
	return cgroup ? new_account(thread, cgroup, payer) : NULL;
}

/* A refusal here would spoil everybody's coverage, and the kernel's own memory bounds these. */
static struct gpuio_account *unowned_account(struct cgroup *cgrp)
{
	struct gpuio_cgroup *cgroup = gpuio_cgroup_get(cgrp, GPUIO_PAYER_OVERDRAW);

	if (!cgroup)
		return NULL;
	if (!cgroup->unowned)
		cgroup->unowned = new_account(NULL, cgroup, cgroup->own.payer);
	return cgroup->unowned;
}

struct gpuio_account *gpuio_account_open(struct cgroup *cgrp, bool owned)
{
	struct gpuio_thread *thread = owned ? gpuio_thread_get() : NULL;
	struct gpuio_account *account;

	if (owned && !thread)
		return NULL;

	spin_lock(&gpuio_links);
	account = thread ? thread_account(thread, cgrp) : unowned_account(cgrp);
	if (account) {
		if (thread)
			WRITE_ONCE(thread->account, account);
		spin_lock(&account->lock);
		__release(&account->lock);
	}
	spin_unlock(&gpuio_links);
	return account;
}

static void add_in_flight(struct gpuio_account *account, struct gpuio_ledger *sum)
{
	struct gpuio_stats *stats;
	struct gpuio_op *op;

	for (op = account->ops; op; op = op->next) {
		if (!op->row)
			continue;
		stats = gpuio_stats_of(gpuio_ledger_find(sum, gpuio_stats_of(op->row)->row.key));
		stats->in_flight++;
		stats->oldest = min_not_zero(stats->oldest, op->start);
	}
}

int gpuio_account_sum(struct gpuio_account *account, struct gpuio_ledger *sum, u32 want)
{
	struct gpuio_row *newest;
	bool complete;
	int err;

	if (want & GPUIO_ACCT_WANT_NO_COUNTERS)
		return 0;

	/* Rows are reserved without the lock, so start again if one was added meanwhile. */
	do {
		newest = gpuio_ledger_newest(&account->ledger);
		err = gpuio_ledger_reserve(sum, &account->ledger, want);
		if (err)
			return err;

		spin_lock_irq(&account->lock);
		complete = newest == account->ledger.newest;
		if (complete) {
			gpuio_ledger_add(sum, &account->ledger, want);
			add_in_flight(account, sum);
		}
		spin_unlock_irq(&account->lock);
	} while (!complete);
	return 0;
}

/* Return: false if an op is in flight. Otherwise the ledger will not change again. */
static bool close_account(struct gpuio_account *account)
{
	struct gpuio_op *op;

	spin_lock_irq(&gpuio_links);
	spin_lock(&account->lock);
	for (op = account->ops; op && !op->row; op = op->next)
		;
	if (!op) {
		account->cgroup_id = 0;
		if (account->cgroup->unowned == account)
			account->cgroup->unowned = NULL;
	}
	spin_unlock(&account->lock);
	spin_unlock_irq(&gpuio_links);
	return !op;
}

int gpuio_account_fold(struct gpuio_account *account)
{
	struct gpuio_thread *thread = account->thread;
	struct gpuio_ledger *heirs[] = {
		&account->cgroup->own,
		thread ? &thread->process->past : &gpuio_unowned,
		thread && READ_ONCE(thread->task) ? &thread->past : NULL,
	};
	unsigned int i;

	lockdep_assert_held(&gpuio_lock);
	if (!close_account(account))
		return -EBUSY;

	for (i = 0; i < ARRAY_SIZE(heirs) && heirs[i]; i++) {
		if (gpuio_ledger_reserve(heirs[i], &account->ledger, GPUIO_WANT_ALL))
			return -ENOMEM;
	}
	while (i--)
		gpuio_ledger_add(heirs[i], &account->ledger, GPUIO_WANT_ALL);
	if (thread)
		gpuio_process_touch(thread->process, account->changed);

	gpuio_account_free(account);
	return 0;
}

void gpuio_account_free(struct gpuio_account *account)
{
	unsigned int payer = account->ledger.payer;
	struct gpuio_op *op, *next;

	spin_lock_irq(&gpuio_links);
	list_del_rcu(&account->in_cgroup);
	if (account->thread) {
		list_del_rcu(&account->in_thread);
		if (account->thread->account == account)
			WRITE_ONCE(account->thread->account, NULL);
	}
	spin_unlock_irq(&gpuio_links);

	for (op = account->ops; op; op = next) {
		next = op->next;
		gpuio_free(op, sizeof(*op), payer);
	}
	gpuio_ledger_free(&account->ledger);
	gpuio_uncharge(sizeof(*account), payer);
	kfree_rcu(account, rcu);
}
