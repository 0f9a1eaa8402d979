/* SPDX-License-Identifier: GPL-2.0 */
/* Records for the cgroups that have seen GPU I/O, and for their ancestors. */
#ifndef GPUIO_CGROUP_H
#define GPUIO_CGROUP_H

#include <linux/cgroup.h>

#include "coverage.h"
#include "ledger.h"

/**
 * struct gpuio_cgroup - A cgroup of the v2 hierarchy. The root's subtree is the system.
 * @hash: In the table by ID.
 * @id: The cgroup's.
 * @parent: NULL for the root.
 * @deferred_at: When a kernel worker's transfer for it last began or ended.
 * @opt_out: Its subtree takes no library probes.
 * @final: It was removed, its I/O has settled and listeners were told.
 * @did_io: Once it is final: its subtree has counts.
 * @payer: Who pays for it.
 * @serial: Grows along @all.
 * @all: In the list of all records, parents first.
 * @sibling: In the parent's @children.
 * @children: Their records.
 * @accounts: The live accounts of I/O that was submitted here.
 * @unowned: The one of them that has no thread, or NULL.
 * @own: Accounts that were folded.
 * @expired: Descendants whose records were freed.
 * @gaps: Those of @accounts, @own and @expired.
 * @last_gaps: Once it is final: the gaps that it had in common with others.
 * @cgrp: Held until it is seen to be removed, then NULL.
 * @path: Made when it is first needed.
 * @start_time: When it was made, or the load time if that is not known.
 * @end_time: When it became final.
 * @rcu: Hooks look records up without a lock.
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
	u64 serial;
	struct list_head all;
	struct list_head sibling;
	struct list_head children;
	struct list_head accounts;
	struct gpuio_account *unowned;
	struct gpuio_ledger own;
	struct gpuio_ledger expired;
	struct gpuio_gaps gaps;
	struct gpuio_gaps last_gaps;
	struct cgroup *cgrp;
	char *path;
	u64 start_time;
	u64 end_time;
	struct rcu_head rcu;
};

/**
 * struct gpuio_heritage - What a task inherits from the cgroups above it.
 * @deferred_at: The latest of theirs.
 * @opt_out: One of them has opted out.
 */
struct gpuio_heritage {
	u64 deferred_at;
	bool opt_out;
};

struct gpuio_record;

extern struct gpuio_cgroup *gpuio_root_cgroup;
extern bool gpuio_heritage_in_use;

/**
 * gpuio_cgroup_find() - Look a record up, under RCU or gpuio_lock.
 * @id: The cgroup's ID.
 *
 * Return: The record, or NULL.
 */
struct gpuio_cgroup *gpuio_cgroup_find(u64 id);

/**
 * gpuio_cgroup_get() - Find or make a record, under gpuio_links.
 * @cgrp: The cgroup.
 * @payer: Who pays if it is new.
 *
 * Return: The record, or NULL.
 */
struct gpuio_cgroup *gpuio_cgroup_get(struct cgroup *cgrp, unsigned int payer);

/**
 * gpuio_cgroup_defer() - Note that a kernel worker is doing a cgroup's I/O.
 * @cgroup: Its record.
 */
void gpuio_cgroup_defer(struct gpuio_cgroup *cgroup);

struct gpuio_heritage __gpuio_heritage(struct task_struct *task);

/* Any context. */
static inline struct gpuio_heritage gpuio_heritage(struct task_struct *task)
{
	if (likely(!READ_ONCE(gpuio_heritage_in_use)))
		return (struct gpuio_heritage){};
	return __gpuio_heritage(task);
}

/**
 * gpuio_cgroup_opt_out() - Keep library probes out of a subtree, or let them in.
 * @cgrp: The subtree's root.
 * @opt_out: Which.
 *
 * Return: 0 or -ENOMEM.
 */
int gpuio_cgroup_opt_out(struct cgroup *cgrp, bool opt_out);

/* The rest needs gpuio_lock, and returns 0 or -ENOMEM unless it says otherwise. */

/**
 * gpuio_cgroup_after() - Step through the records, parents first.
 * @cursor: Where the last step ended.
 *
 * Return: The next record, or NULL.
 */
struct gpuio_cgroup *gpuio_cgroup_after(struct gpuio_cursor *cursor);

/* These fill in a record that was reset. */
int gpuio_cgroup_read(u64 id, enum gpuio_acct_share share, struct gpuio_record *record);
int gpuio_cgroup_read_path(u64 id, struct gpuio_record *record);
int gpuio_system_read(bool unowned, struct gpuio_record *record);

/**
 * gpuio_cgroups_sweep() - Settle cgroups that were removed, and free the oldest.
 * @expire_before: Records that ended before this time go.
 */
void gpuio_cgroups_sweep(u64 expire_before);

int gpuio_cgroups_init(void);
void gpuio_cgroups_exit(void);

#endif /* GPUIO_CGROUP_H */
