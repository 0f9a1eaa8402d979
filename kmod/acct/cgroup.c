// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>

#include "acct/cgroup.h"
#include "base/memory.h"

struct gpuio_cgroup *gpuio_root_cgroup __read_mostly;
LIST_HEAD(gpuio_cgroups);
bool gpuio_inherited_in_use __read_mostly;
struct gpuio_ledger gpuio_system_past = { .payer = GPUIO_PAYER_OVERDRAW };
struct gpuio_gaps gpuio_system_gaps;
u64 gpuio_cgroups_forgotten;

static DEFINE_HASHTABLE(by_id, 12);
static u64 last_serial;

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
	cgroup->user = GPUIO_NO_USER;
	cgroup->serial = ++last_serial;
	cgroup->start_time = gpuio_cgroup_birth(cgroup->id);
	cgroup->own = GPUIO_LEDGER(payer | GPUIO_PAYER_OVERDRAW);
	gpuio_ledger_follow(&cgroup->own, &gpuio_system_past);
	cgroup->expired = cgroup->own;
	gpuio_io_time_init(&cgroup->io_time, cgroup->own.payer);
	INIT_LIST_HEAD(&cgroup->children);
	INIT_LIST_HEAD(&cgroup->accounts);

	if (parent)
		list_add_tail_rcu(&cgroup->sibling, &parent->children);
	list_add_tail_rcu(&cgroup->all, &gpuio_cgroups);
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

/* Root's helpers are in every job: slurmstepd, a runtime's hooks, kernel workers. */
void gpuio_cgroup_add_user(struct gpuio_cgroup *cgroup, kuid_t user)
{
	s64 uid = __kuid_val(user);

	lockdep_assert_held(&gpuio_links);
	for (; cgroup; cgroup = cgroup->parent) {
		if (cgroup->user == GPUIO_NO_USER || !cgroup->user)
			WRITE_ONCE(cgroup->user, uid);
		else if (uid && cgroup->user != uid)
			WRITE_ONCE(cgroup->user, GPUIO_SEVERAL_USERS);
	}
}

void gpuio_cgroup_defer(struct gpuio_cgroup *cgroup)
{
	WRITE_ONCE(cgroup->deferred_at, gpuio_now());
	if (!READ_ONCE(gpuio_inherited_in_use))
		WRITE_ONCE(gpuio_inherited_in_use, true);
}

static struct gpuio_inherited inherited_from(const struct gpuio_cgroup *cgroup)
{
	struct gpuio_inherited inherited = {};

	for (; cgroup; cgroup = cgroup->parent) {
		inherited.deferred_at = max(inherited.deferred_at, READ_ONCE(cgroup->deferred_at));
		inherited.opt_out |= READ_ONCE(cgroup->opt_out);
	}
	return inherited;
}

struct gpuio_inherited __gpuio_inherited(struct task_struct *task)
{
	struct gpuio_inherited inherited;
	struct gpuio_cgroup *cgroup;
	struct cgroup *cgrp;

	rcu_read_lock();
	cgrp = task_dfl_cgroup(task);
	while (!(cgroup = gpuio_cgroup_find(cgroup_id(cgrp))))
		cgrp = cgroup_parent(cgrp);
	inherited = inherited_from(cgroup);
	rcu_read_unlock();
	return inherited;
}

int gpuio_cgroup_opt_out(struct cgroup *cgrp, bool opt_out)
{
	struct gpuio_cgroup *cgroup;

	WRITE_ONCE(gpuio_inherited_in_use, true);
	spin_lock_irq(&gpuio_links);
	cgroup = gpuio_cgroup_get(cgrp, 0);
	if (cgroup)
		WRITE_ONCE(cgroup->opt_out, opt_out);
	spin_unlock_irq(&gpuio_links);
	return cgroup ? 0 : -ENOMEM;
}

int gpuio_cgroup_name(struct gpuio_cgroup *cgroup)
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

void gpuio_cgroup_common_gaps(struct gpuio_gaps *gaps, u64 start, struct gpuio_cgroup *parent)
{
	u64 deferred_at = inherited_from(parent).deferred_at;

	gpuio_gaps_add_global(gaps, start);
	gpuio_gaps_add_unplaced(gaps, start, GPUIO_PAYER_NONE);
	/* A worker charges the nearest cgroup that has the io controller. */
	if (deferred_at > start)
		gpuio_gaps_span(gaps, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_DEFERRED, start,
				deferred_at);
}

void gpuio_cgroup_free(struct gpuio_cgroup *cgroup)
{
	if (cgroup->cgrp)
		cgroup_put(cgroup->cgrp);
	if (cgroup->path)
		gpuio_free(cgroup->path, strlen(cgroup->path) + 1, cgroup->payer);
	gpuio_ledger_free(&cgroup->own);
	gpuio_ledger_free(&cgroup->expired);
	gpuio_io_time_free(&cgroup->io_time);
	gpuio_uncharge(sizeof(*cgroup), cgroup->payer);
	kfree_rcu(cgroup, rcu);
}

int gpuio_cgroups_init(void)
{
	gpuio_root_cgroup = new_cgroup(&cgrp_dfl_root.cgrp, NULL, GPUIO_PAYER_OVERDRAW);
	return gpuio_root_cgroup ? 0 : -ENOMEM;
}

void gpuio_cgroups_exit(void)
{
	struct gpuio_cgroup *cgroup, *next;

	list_for_each_entry_safe(cgroup, next, &gpuio_cgroups, all)
		gpuio_cgroup_free(cgroup);
}
