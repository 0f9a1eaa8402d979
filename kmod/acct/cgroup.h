/* SPDX-License-Identifier: GPL-2.0 */
/* Entries for the cgroups that have seen GPU I/O, and for their ancestors. */
#ifndef GPUIO_CGROUP_H
#define GPUIO_CGROUP_H

#include <linux/cgroup.h>

#include "acct/births.h"
#include "acct/io_time.h"
#include "acct/lock.h"
#include "base/coverage.h"

/* Values of &gpuio_cgroup.user that are no user's ID. */
#define GPUIO_NO_USER		(-1)
#define GPUIO_SEVERAL_USERS	(-2)

/**
 * struct gpuio_cgroup - A cgroup of the v2 hierarchy.
 * @hash: In the table by ID.
 * @id: The cgroup's.
 * @parent: NULL for the root.
 * @deferred_at: When a kernel worker's transfer for it last began or ended.
 * @opt_out: Its subtree takes no library probes.
 * @final: It was removed, its I/O has settled and listeners were told.
 * @did_io: Once it is final: its subtree has counts.
 * @payer: Who pays for it.
 * @user: Whose I/O its subtree has had. Root counts only if there was no other user.
 * @serial: Grows along @all.
 * @all: In the list of all entries, parents first.
 * @sibling: In the parent's @children.
 * @children: Their entries.
 * @accounts: The live accounts of I/O that was submitted here.
 * @own: Accounts that were folded.
 * @expired: Descendants whose entries were freed.
 * @io_time: Of its whole subtree.
 * @gaps: Those of @accounts, @own and @expired.
 * @last_gaps: Once it is final: the gaps that it had in common with others.
 * @cgrp: Held until it is seen to be removed, then NULL.
 * @path: Made when it is first needed.
 * @start_time: From gpuio_cgroup_birth().
 * @end_time: When it became final.
 * @rcu: Hooks look entries up without a lock.
 */
struct gpuio_cgroup {
	struct hlist_node hash;
	u64 id;
	struct gpuio_cgroup *parent;
	u64 deferred_at;
	bool opt_out;
	bool final;
	bool did_io;
	unsigned int payer;
	s64 user;
	u64 serial;
	struct list_head all;
	struct list_head sibling;
	struct list_head children;
	struct list_head accounts;
	struct gpuio_ledger own;
	struct gpuio_ledger expired;
	struct gpuio_io_time io_time;
	struct gpuio_gaps gaps;
	struct gpuio_gaps last_gaps;
	struct cgroup *cgrp;
	char *path;
	u64 start_time;
	u64 end_time;
	struct rcu_head rcu;
};

/**
 * struct gpuio_inherited - What a task inherits from the cgroups above it.
 * @deferred_at: The latest of theirs.
 * @opt_out: One of them has opted out.
 */
struct gpuio_inherited {
	u64 deferred_at;
	bool opt_out;
};

extern struct gpuio_cgroup *gpuio_root_cgroup;
extern struct list_head gpuio_cgroups;
extern bool gpuio_inherited_in_use;

/* Under gpuio_lock: all that was folded. It leads the ledgers of cgroups. */
extern struct gpuio_ledger gpuio_system_past;

/* Under gpuio_lock: the greatest ID whose entry was freed although it had counts. */
extern u64 gpuio_cgroups_forgotten;

/* The gaps of all cgroups, past ones too. */
extern struct gpuio_gaps gpuio_system_gaps;

/* Needs RCU or gpuio_lock. */
struct gpuio_cgroup *gpuio_cgroup_find(u64 id);

/* Find an entry, or make it and its ancestors'. Needs gpuio_links. Return: NULL if that fails. */
struct gpuio_cgroup *gpuio_cgroup_get(struct cgroup *cgrp, unsigned int payer);

/* Note that a user is about to do I/O there. Needs gpuio_links. */
void gpuio_cgroup_add_user(struct gpuio_cgroup *cgroup, kuid_t user);

/* Note that a kernel worker is doing a cgroup's I/O. */
void gpuio_cgroup_defer(struct gpuio_cgroup *cgroup);

struct gpuio_inherited __gpuio_inherited(struct task_struct *task);

/* Any context. */
static inline struct gpuio_inherited gpuio_inherited(struct task_struct *task)
{
	if (likely(!READ_ONCE(gpuio_inherited_in_use)))
		return (struct gpuio_inherited){};
	return __gpuio_inherited(task);
}

/* Keep library probes out of a subtree, or let them in. Return: 0 or -ENOMEM. */
int gpuio_cgroup_opt_out(struct cgroup *cgrp, bool opt_out);

/* Add the gaps that a cgroup of this age has in common with others. @parent may be NULL. */
void gpuio_cgroup_common_gaps(struct gpuio_gaps *gaps, u64 start, struct gpuio_cgroup *parent);

/* Give it its @path. Needs gpuio_lock. Return: 0 or -ENOMEM. */
int gpuio_cgroup_name(struct gpuio_cgroup *cgroup);

/* Of an entry that is no longer linked. */
void gpuio_cgroup_free(struct gpuio_cgroup *cgroup);

int gpuio_cgroups_init(void);
void gpuio_cgroups_exit(void);

#endif /* GPUIO_CGROUP_H */
