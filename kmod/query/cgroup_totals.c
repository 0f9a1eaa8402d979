// SPDX-License-Identifier: GPL-2.0

#include "acct/fold.h"
#include "query/cgroup_totals.h"

static struct cgroup *root_of(const struct gpuio_viewer *viewer)
{
	return viewer->cgroup_ns->root_cset->dfl_cgrp;
}

/* Return: the entry of the root of the viewer's namespace, if @cgroup is in that; or NULL. */
static struct gpuio_cgroup *top_for(struct gpuio_cgroup *cgroup, const struct gpuio_viewer *viewer)
{
	while (cgroup && cgroup->id != cgroup_id(root_of(viewer)))
		cgroup = cgroup->parent;
	return cgroup;
}

bool gpuio_cgroup_is_in_view(struct gpuio_cgroup *cgroup, const struct gpuio_viewer *viewer)
{
	return top_for(cgroup, viewer);
}

int gpuio_cgroup_read_path(u64 id, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup = gpuio_cgroup_find(id), *top = top_for(cgroup, record->viewer);
	const char *path;

	if (!top)
		return 0;
	if (gpuio_cgroup_name(cgroup) || gpuio_cgroup_name(top))
		return -ENOMEM;
	path = cgroup->path + (top->parent ? min(strlen(top->path), strlen(cgroup->path)) : 0);
	record->cgroup_path = kstrdup(*path ? path : "/", GFP_KERNEL);
	return record->cgroup_path ? 0 : -ENOMEM;
}

/* For a cgroup without an entry: whether it has had no I/O, and the viewer may know that. */
static bool is_idle(u64 id, const struct gpuio_viewer *viewer)
{
	struct cgroup *root = root_of(viewer);
	struct cgroup_subsys_state *css;

	if (id > gpuio_cgroups_forgotten && !cgroup_parent(root))
		return true;
	rcu_read_lock();
	css_for_each_descendant_pre(css, &root->self) {
		if (cgroup_id(css->cgroup) == id && READ_ONCE(css->flags) & CSS_ONLINE)
			break;
	}
	rcu_read_unlock();
	return css;
}

/* One outside the viewer's namespace looks the same. */
static int read_forgotten(u64 id, struct gpuio_record *record)
{
	unsigned int path;

	record->who.cgroup_id = id;
	record->who.start_time = gpuio_load_time;
	for (path = 0; path < GPUIO_COVERED_PATHS; path++)
		gpuio_gaps_span(&record->gaps, path, GPUIO_ACCT_CAUSE_FORGOTTEN, gpuio_load_time,
				GPUIO_ONGOING);
	return 0;
}

static int add_share(struct gpuio_cgroup *cgroup, enum gpuio_acct_share share,
		     struct gpuio_record *record)
{
	int err = 0;

	if (share != GPUIO_ACCT_SHARE_OWN)
		err = gpuio_record_add(record, &cgroup->expired);
	if (!err && share != GPUIO_ACCT_SHARE_EXPIRED)
		err = gpuio_record_add_owner(record, &cgroup->own, &cgroup->accounts,
					     GPUIO_OWNER_CGROUP);
	gpuio_gaps_merge(&record->gaps, &cgroup->gaps);
	gpuio_pause(record->sum.nr_rows);
	return err;
}

/* The entry after @at in a walk of @top's subtree, or NULL. */
static struct gpuio_cgroup *next_below(struct gpuio_cgroup *top, struct gpuio_cgroup *at)
{
	struct gpuio_cgroup *next = list_first_or_null_rcu(&at->children, typeof(*at), sibling);

	for (; !next && at != top; at = at->parent)
		next = list_next_or_null_rcu(&at->parent->children, &at->sibling, typeof(*at),
					     sibling);
	return next;
}

static int add_shares(struct gpuio_cgroup *top, enum gpuio_acct_share share,
		      struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup = top;
	int err;

	gpuio_ledger_follow(&record->sum, &top->own);
	gpuio_cgroup_readers++;
	do {
		err = add_share(cgroup, share, record);
	} while (!err && share == GPUIO_ACCT_SHARE_SUBTREE && (cgroup = next_below(top, cgroup)));
	if (!err && share == GPUIO_ACCT_SHARE_SUBTREE)
		err = gpuio_record_add_time(record, &top->io_time);
	gpuio_cgroup_readers--;
	return err;
}

static bool is_viewers(const struct gpuio_cgroup *cgroup, const struct gpuio_viewer *viewer)
{
	return uid_valid(viewer->uid) && !uid_eq(viewer->uid, GLOBAL_ROOT_UID) &&
	       READ_ONCE(cgroup->user) == __kuid_val(viewer->uid);
}

static bool may_read(const struct gpuio_cgroup *cgroup, const struct gpuio_viewer *viewer)
{
	return viewer->sees_all || READ_ONCE(cgroup->user) == GPUIO_NO_USER ||
	       is_viewers(cgroup, viewer);
}

int gpuio_cgroup_read(u64 id, enum gpuio_acct_share share, struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup = gpuio_cgroup_find(id);
	u64 start = cgroup ? cgroup->start_time : gpuio_cgroup_birth(id);
	s64 user;
	int err;

	if (cgroup ? !top_for(cgroup, record->viewer) : !is_idle(id, record->viewer))
		return read_forgotten(id, record);
	if (cgroup && !may_read(cgroup, record->viewer))
		return -EPERM;
	record->who.cgroup_id = id;
	record->who.start_time = start;
	if (gpuio_cgroup_is_older_than_module(id) && cgroup != gpuio_root_cgroup)
		gpuio_gaps_span(&record->gaps, GPUIO_ACCT_PATH_FASTPATH,
				GPUIO_ACCT_CAUSE_LATE_START, start, gpuio_hooked_time);
	if (!cgroup || !cgroup->final)
		gpuio_cgroup_common_gaps(&record->gaps, start, cgroup ? cgroup->parent : NULL);
	if (!cgroup)
		return 0;

	if (cgroup->final) {
		gpuio_gaps_merge(&record->gaps, &cgroup->last_gaps);
		record->who.end_time = cgroup->end_time;
	}
	if (cgroup->id != cgroup_id(root_of(record->viewer)))
		record->cgroup_parent_id = cgroup->parent->id;
	user = READ_ONCE(cgroup->user);
	record->has_user = user > 0 && record->want & GPUIO_ACCT_WANT_CGROUP_USER;
	record->who.uid = KUIDT_INIT(user);
	err = gpuio_cgroup_read_path(id, record) ?: add_shares(cgroup, share, record);
	/* Another user may have begun meanwhile. */
	return may_read(cgroup, record->viewer) ? err : -EPERM;
}

int gpuio_cgroup_read_next(struct gpuio_cursor *cursor, enum gpuio_acct_share share,
			   struct gpuio_record *record)
{
	struct gpuio_cgroup *cgroup = gpuio_cgroup_find(cursor->key);
	struct list_head *at = &gpuio_cgroups;

	if (cgroup && cgroup->serial <= cursor->serial)
		at = &cgroup->all;
	cgroup = list_next_or_null_rcu(&gpuio_cgroups, at, struct gpuio_cgroup, all);
	if (!cgroup)
		return -ENOENT;
	if (!gpuio_cursor_step(cursor, cgroup->serial, cgroup->id))
		return -ESRCH;
	if (!gpuio_cgroup_is_in_view(cgroup, record->viewer) ||
	    (!record->viewer->sees_all && !is_viewers(cgroup, record->viewer)))
		return -EPERM;
	gpuio_record_reset(record);
	return gpuio_cgroup_read(cgroup->id, share, record);
}
