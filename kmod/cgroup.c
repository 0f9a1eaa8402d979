// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>
#include <trace/events/cgroup.h>

#include "account.h"
#include "cgroup.h"
#include "client.h"
#include "memory.h"
#include "record.h"
#include "totals.h"
#include "tracepoint.h"

struct gpuio_cgroup *gpuio_root_cgroup __read_mostly;
bool gpuio_heritage_in_use __read_mostly;

static DEFINE_HASHTABLE(by_id, 12);
static LIST_HEAD(all_cgroups);
static u64 last_serial;

/*
 * A job's coverage should not suffer from gaps that ended before its cgroup was
 * made, and the kernel keeps no time of birth. These are the latest births.
 * IDs grow, so any from first_born on is younger than the module.
 */
#define BIRTH_BITS	10

static DEFINE_SPINLOCK(births_lock);
static u64 first_born = U64_MAX;
static struct birth {
	u64 id;
	u64 time;
} births[1 << BIRTH_BITS];

static void on_mkdir(void *data, struct cgroup *cgrp, const char *path)
{
	u64 id = cgroup_id(cgrp);
	unsigned long flags;

	if (cgrp->root != &cgrp_dfl_root)
		return;
	spin_lock_irqsave(&births_lock, flags);
	births[hash_64(id, BIRTH_BITS)] = (struct birth){ id, gpuio_now() };
	WRITE_ONCE(first_born, min(first_born, id));
	spin_unlock_irqrestore(&births_lock, flags);
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(cgroup_mkdir, on_mkdir),
	{}
};

static u64 time_of_birth(u64 id)
{
	struct birth *birth = &births[hash_64(id, BIRTH_BITS)];
	unsigned long flags;
	u64 time;

	spin_lock_irqsave(&births_lock, flags);
	time = birth->id == id ? birth->time : gpuio_load_time;
	spin_unlock_irqrestore(&births_lock, flags);
	return time;
}

struct gpuio_cgroup *gpuio_cgroup_find(u64 id)
{
	struct gpuio_cgroup *cgroup;

	hash_for_each_possible_rcu(by_id, cgroup, hash, id, lockdep_is_held(&gpuio_lock)) {
		if (cgroup->id == id)
			return cgroup;
	}
	return NULL;
}

static struct gpuio_cgroup *new_cgroup(struct cgroup *cgrp, struct gpuio_cgroup *parent,
				       unsigned int payer)
{
	struct gpuio_cgroup *cgroup;

	if (!cgroup_tryget(cgrp))
		return NULL;
	cgroup = gpuio_alloc(sizeof(*cgroup), payer, GPUIO_GFP_HOOK);
	if (!cgroup) {
		cgroup_put(cgrp);
		return NULL;
	}
	cgroup->cgrp = cgrp;
	cgroup->id = cgroup_id(cgrp);
	cgroup->parent = parent;
	cgroup->payer = payer;
	cgroup->serial = ++last_serial;
	cgroup->start_time = time_of_birth(cgroup->id);
	cgroup->own = GPUIO_LEDGER(payer | GPUIO_PAYER_OVERDRAW);
	cgroup->expired = cgroup->own;
	INIT_LIST_HEAD(&cgroup->children);
	INIT_LIST_HEAD(&cgroup->accounts);

	if (parent)
		list_add_tail_rcu(&cgroup->sibling, &parent->children);
	list_add_tail_rcu(&cgroup->all, &all_cgroups);
	hash_add_rcu(by_id, &cgroup->hash, cgroup->id);
	return cgroup;
}

struct gpuio_cgroup *gpuio_cgroup_get(struct cgroup *cgrp, unsigned int payer)
{
	struct gpuio_cgroup *cgroup;
	struct cgroup *known = cgrp;
	int level;

	lockdep_assert_held(&gpuio_links);
	while (!(cgroup = gpuio_cgroup_find(cgroup_id(known))))
		known = cgroup_parent(known);
	for (level = known->level + 1; cgroup && level <= cgrp->level; level++)
		cgroup = new_cgroup(cgroup_ancestor(cgrp, level), cgroup, payer);
	return cgroup;
}

void gpuio_cgroup_defer(struct gpuio_cgroup *cgroup)
{
	WRITE_ONCE(cgroup->deferred_at, gpuio_now());
	if (!READ_ONCE(gpuio_heritage_in_use))
		WRITE_ONCE(gpuio_heritage_in_use, true);
}

static struct gpuio_heritage heritage_of(const struct gpuio_cgroup *cgroup)
{
	struct gpuio_heritage heritage = {};

	for (; cgroup; cgroup = cgroup->parent) {
		heritage.deferred_at = max(heritage.deferred_at, READ_ONCE(cgroup->deferred_at));
		heritage.opt_out |= READ_ONCE(cgroup->opt_out);
	}
	return heritage;
}

struct gpuio_heritage __gpuio_heritage(struct task_struct *task)
{
	struct gpuio_heritage heritage;
	struct gpuio_cgroup *cgroup;
	struct cgroup *cgrp;

	rcu_read_lock();
	cgrp = task_dfl_cgroup(task);
	while (!(cgroup = gpuio_cgroup_find(cgroup_id(cgrp))))
		cgrp = cgroup_parent(cgrp);
	heritage = heritage_of(cgroup);
	rcu_read_unlock();
	return heritage;
}

int gpuio_cgroup_opt_out(struct cgroup *cgrp, bool opt_out)
{
	struct gpuio_cgroup *cgroup;

	WRITE_ONCE(gpuio_heritage_in_use, true);
	spin_lock_irq(&gpuio_links);
	cgroup = gpuio_cgroup_get(cgrp, 0);
	if (cgroup)
		WRITE_ONCE(cgroup->opt_out, opt_out);
	spin_unlock_irq(&gpuio_links);
	return cgroup ? 0 : -ENOMEM;
}

struct gpuio_cgroup *gpuio_cgroup_after(struct gpuio_cursor *cursor)
{
	struct gpuio_cgroup *cgroup;

	cgroup = gpuio_cgroup_find(cursor->key);
	if (!cgroup || cgroup->serial != cursor->serial)
		cgroup = gpuio_root_cgroup;
	while (cgroup && cgroup->serial <= cursor->serial)
		cgroup = list_next_or_null_rcu(&all_cgroups, &cgroup->all, typeof(*cgroup), all);

	if (cgroup)
		*cursor = (struct gpuio_cursor){ cgroup->serial, cgroup->id };
	return cgroup;
}

/* The record after @at in a walk of @top's subtree, or NULL. */
static struct gpuio_cgroup *next_below(struct gpuio_cgroup *top, struct gpuio_cgroup *at)
{
	struct gpuio_cgroup *next = list_first_or_null_rcu(&at->children, typeof(*at), sibling);

	for (; !next && at != top; at = at->parent)
		next = list_next_or_null_rcu(&at->parent->children, &at->sibling, typeof(*at),
					     sibling);
	return next;
}

static int name_cgroup(struct gpuio_cgroup *cgroup)
{
	char *buffer;

	if (cgroup->path)
		return 0;
	buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	/* A longer path is cut short. */
	buffer[0] = '\0';
	cgroup_path(cgroup->cgrp, buffer, PATH_MAX);
	buffer[PATH_MAX - 1] = '\0';
	cgroup->path = gpuio_alloc(strlen(buffer) + 1, cgroup->own.payer, GFP_KERNEL);
	if (cgroup->path)
		memcpy(cgroup->path, buffer, strlen(buffer));
	kfree(buffer);
	return cgroup->path ? 0 : -ENOMEM;
}

int gpuio_cgroup_read_path(u64 id, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup;

	cgroup = gpuio_cgroup_find(id);
	if (!cgroup)
		return 0;
	if (!name_cgroup(cgroup))
		record->cgroup_path = kstrdup(cgroup->path, GFP_KERNEL);
	return record->cgroup_path ? 0 : -ENOMEM;
}

static int add_accounts(struct gpuio_cgroup *cgroup, bool unowned, struct gpuio_record *record)
{
	struct gpuio_account *account;
	int err;

	gpuio_for_each(account, &cgroup->accounts, in_cgroup) {
		if (unowned && account->thread)
			continue;
		err = gpuio_account_sum(account, &record->sum, record->want);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

static int add_share(struct gpuio_cgroup *cgroup, enum gpuio_acct_share share,
		     struct gpuio_record *record)
{
	int err = 0;

	gpuio_gaps_merge(&record->gaps, &cgroup->gaps);
	if (share != GPUIO_ACCT_SHARE_OWN)
		err = gpuio_record_add(record, &cgroup->expired);
	if (share != GPUIO_ACCT_SHARE_EXPIRED)
		err = err ?: gpuio_record_add(record, &cgroup->own) ?:
			     add_accounts(cgroup, false, record);
	return err;
}

static int add_subtree(struct gpuio_cgroup *top, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup;
	int err = 0;

	for (cgroup = top; cgroup && !err; cgroup = next_below(top, cgroup)) {
		err = add_share(cgroup, GPUIO_ACCT_SHARE_SUBTREE, record);
		cond_resched();
	}
	return err;
}

/* The gaps that a cgroup has in common with others. @parent may be NULL. */
static void add_common_gaps(struct gpuio_gaps *gaps, u64 start, struct gpuio_cgroup *parent)
{
	gpuio_gaps_add_global(gaps, start);
	gpuio_gaps_add_unplaced(gaps, start, GPUIO_PAYER_NONE);
	/* A worker charges the nearest cgroup that has the io controller. */
	if (heritage_of(parent).deferred_at > start)
		gpuio_gaps_mark(gaps, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_DEFERRED, start);
}

int gpuio_cgroup_read(u64 id, enum gpuio_acct_share share, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup;
	u64 start;

	cgroup = gpuio_cgroup_find(id);

	start = cgroup ? cgroup->start_time : time_of_birth(id);
	record->who.cgroup_id = id;
	record->who.start_time = start;
	if (id < READ_ONCE(first_born) && cgroup != gpuio_root_cgroup)
		gpuio_gaps_mark(&record->gaps, GPUIO_ACCT_PATH_FASTPATH,
				GPUIO_ACCT_CAUSE_LATE_START, start);
	if (!cgroup || !cgroup->final)
		add_common_gaps(&record->gaps, start, cgroup ? cgroup->parent : NULL);
	if (!cgroup)
		return 0;

	if (cgroup->final) {
		gpuio_gaps_merge(&record->gaps, &cgroup->last_gaps);
		record->who.end_time = cgroup->end_time;
	}
	if (cgroup->parent)
		record->cgroup_parent_id = cgroup->parent->id;

	if (gpuio_cgroup_read_path(id, record))
		return -ENOMEM;
	if (share == GPUIO_ACCT_SHARE_SUBTREE)
		return add_subtree(cgroup, record);
	return add_share(cgroup, share, record);
}

int gpuio_system_read(bool unowned, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup;
	int err;

	record->who.start_time = gpuio_load_time;
	add_common_gaps(&record->gaps, gpuio_load_time, NULL);
	if (!unowned)
		return add_subtree(gpuio_root_cgroup, record) ?: gpuio_gauges_read(record);

	err = gpuio_record_add(record, &gpuio_unowned);
	gpuio_for_each(cgroup, &all_cgroups, all)
		err = err ?: add_accounts(cgroup, true, record);
	return err;
}

static void free_cgroup(struct gpuio_cgroup *cgroup)
{
	if (cgroup->cgrp)
		cgroup_put(cgroup->cgrp);
	if (cgroup->path)
		gpuio_free(cgroup->path, strlen(cgroup->path) + 1, cgroup->payer);
	gpuio_ledger_free(&cgroup->own);
	gpuio_ledger_free(&cgroup->expired);
	gpuio_uncharge(sizeof(*cgroup), cgroup->payer);
	kfree_rcu(cgroup, rcu);
}

/* Return: whether it has no live account left. */
static bool fold_accounts(struct gpuio_cgroup *cgroup)
{
	struct gpuio_account *account;

	while ((account = list_first_or_null_rcu(&cgroup->accounts, typeof(*account), in_cgroup))) {
		if (gpuio_account_fold(account))
			return false;
		cond_resched();
	}
	return true;
}

static int read_final(void *cgroup, struct gpuio_record *record)
{
	return gpuio_cgroup_read(((struct gpuio_cgroup *)cgroup)->id, GPUIO_ACCT_SHARE_SUBTREE,
				 record);
}

static void finish(struct gpuio_cgroup *cgroup)
{
	struct gpuio_cgroup *child;

	gpuio_for_each(child, &cgroup->children, sibling) {
		if (!child->final)
			return;
		cgroup->did_io |= child->did_io;
	}
	cgroup->did_io |= cgroup->own.nr_rows || cgroup->expired.nr_rows;
	add_common_gaps(&cgroup->last_gaps, cgroup->start_time, cgroup->parent);
	cgroup->end_time = gpuio_now();
	cgroup->final = true;
	if (cgroup->did_io)
		gpuio_clients_notify(GPUIO_ACCT_CMD_CGROUP_NTF, NULL, read_final, cgroup);
}

static void expire(struct gpuio_cgroup *cgroup)
{
	struct gpuio_cgroup *parent = cgroup->parent;
	bool unused;

	if (gpuio_ledger_reserve(&parent->expired, &cgroup->own, GPUIO_WANT_ALL) ||
	    gpuio_ledger_reserve(&parent->expired, &cgroup->expired, GPUIO_WANT_ALL))
		return;

	spin_lock_irq(&gpuio_links);
	unused = list_empty(&cgroup->accounts) && list_empty(&cgroup->children);
	if (unused) {
		hash_del_rcu(&cgroup->hash);
		list_del_rcu(&cgroup->all);
		list_del_rcu(&cgroup->sibling);
	}
	spin_unlock_irq(&gpuio_links);
	if (!unused)
		return;

	gpuio_ledger_add(&parent->expired, &cgroup->own, GPUIO_WANT_ALL);
	gpuio_ledger_add(&parent->expired, &cgroup->expired, GPUIO_WANT_ALL);
	gpuio_gaps_merge(&parent->gaps, &cgroup->gaps);
	free_cgroup(cgroup);
}

static void sweep(struct gpuio_cgroup *cgroup, u64 expire_before)
{
	if (cgroup->cgrp) {
		if (READ_ONCE(cgroup->cgrp->self.flags) & CSS_ONLINE || name_cgroup(cgroup))
			return;
		cgroup_put(cgroup->cgrp);
		cgroup->cgrp = NULL;
	}
	if (!fold_accounts(cgroup))
		return;
	if (!cgroup->final)
		finish(cgroup);
	else if (cgroup->end_time < expire_before || !cgroup->did_io)
		expire(cgroup);
}

void gpuio_cgroups_sweep(u64 expire_before)
{
	struct gpuio_cgroup *cgroup, *before;

	spin_lock_irq(&gpuio_links);
	cgroup = list_last_entry(&all_cgroups, struct gpuio_cgroup, all);
	spin_unlock_irq(&gpuio_links);

	/* Children first. Hooks only append, which leaves these links alone. */
	for (; cgroup != gpuio_root_cgroup; cgroup = before) {
		before = list_prev_entry(cgroup, all);
		sweep(cgroup, expire_before);
		cond_resched();
	}
}

int gpuio_cgroups_init(void)
{
	int err;

	gpuio_root_cgroup = new_cgroup(&cgrp_dfl_root.cgrp, NULL, GPUIO_PAYER_OVERDRAW);
	if (!gpuio_root_cgroup)
		return -ENOMEM;
	err = gpuio_tracepoints_attach(tracepoints);
	if (err)
		free_cgroup(gpuio_root_cgroup);
	return err;
}

void gpuio_cgroups_exit(void)
{
	struct gpuio_cgroup *cgroup, *next;
	struct gpuio_account *account, *next_account;

	gpuio_tracepoints_detach(tracepoints);
	list_for_each_entry_safe(cgroup, next, &all_cgroups, all) {
		list_for_each_entry_safe(account, next_account, &cgroup->accounts, in_cgroup)
			gpuio_account_free(account);
		free_cgroup(cgroup);
	}
	gpuio_ledger_free(&gpuio_unowned);
}
