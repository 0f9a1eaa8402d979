// SPDX-License-Identifier: GPL-2.0

#include "acct/fold.h"
#include "acct/walk.h"
#include "base/memory.h"

/* Readers pay little for so many accounts, whose threads then need no memory to go on. */
#define ACCOUNTS_KEPT	32
#define IDLE_NS		(5 * NSEC_PER_SEC)

struct gpuio_ledger gpuio_unowned_past = {
	.leader = &gpuio_system_past,
	.payer = GPUIO_PAYER_OVERDRAW,
};

unsigned int gpuio_cgroup_readers;

/* Under gpuio_lock. */
static LIST_HEAD(settled_processes);
static u64 last_dump_of_changes;
static u64 forgotten_until;

/* Return: false if it has to be tried again later. */
static bool fold_account(struct gpuio_account *account)
{
	struct gpuio_thread *thread = account->thread;
	struct gpuio_ledger *heirs[] = {
		&gpuio_system_past,
		&account->cgroup->own,
		thread ? &thread->process->past : &gpuio_unowned_past,
		thread && READ_ONCE(thread->task) ? &thread->past : NULL,
	};
	unsigned int i;

	lockdep_assert_held(&gpuio_lock);
	if (!gpuio_account_close(account))
		return false;

	for (i = 0; i < ARRAY_SIZE(heirs) && heirs[i]; i++) {
		if (gpuio_ledger_reserve(heirs[i], &account->ledger, GPUIO_WANT_ALL))
			return false;
	}
	gpuio_walks_before_fold(account);
	while (i--)
		gpuio_ledger_add(heirs[i], &account->ledger, GPUIO_WANT_ALL);
	if (thread)
		gpuio_process_touch(thread->process, account->changed);

	gpuio_account_free(account);
	return true;
}

/* Return: whether the owner has no live account left. */
static bool fold_accounts(struct list_head *list, enum gpuio_owner owner)
{
	struct gpuio_account *account;
	unsigned int rows;

	while (!list_empty(list)) {
		account = gpuio_account_of(rcu_dereference_raw(list_next_rcu(list)), owner);
		rows = READ_ONCE(account->ledger.nr_rows);
		if (!fold_account(account))
			return false;
		gpuio_pause(4 * rows);
	}
	return true;
}

void gpuio_accounts_sweep(void)
{
	struct list_head *link = rcu_dereference_raw(list_next_rcu(&gpuio_accounts));
	struct gpuio_account *account;
	unsigned int rows;

	while (link != &gpuio_accounts && READ_ONCE(gpuio_nr_accounts) > ACCOUNTS_KEPT) {
		account = gpuio_account_of(link, GPUIO_OWNER_SYSTEM);
		link = rcu_dereference_raw(list_next_rcu(link));
		rows = READ_ONCE(account->ledger.nr_rows);
		if (READ_ONCE(account->changed) + IDLE_NS < gpuio_now() &&
		    gpuio_payer_has_room(account->ledger.payer) && fold_account(account))
			gpuio_pause(4 * rows);
		gpuio_pause(0);
	}
}

bool gpuio_threads_settle(void)
{
	struct gpuio_thread *thread, *next;
	LIST_HEAD(threads);
	bool waiting;

	spin_lock_irq(&gpuio_links);
	list_splice_init(&gpuio_exited_threads, &threads);
	spin_unlock_irq(&gpuio_links);

	list_for_each_entry_safe(thread, next, &threads, exited) {
		if (fold_accounts(&thread->accounts, GPUIO_OWNER_THREAD)) {
			list_del(&thread->exited);
			gpuio_thread_free(thread);
		}
		gpuio_pause(0);
	}

	waiting = !list_empty(&threads);
	spin_lock_irq(&gpuio_links);
	list_splice(&threads, &gpuio_exited_threads);
	spin_unlock_irq(&gpuio_links);
	return waiting;
}

struct gpuio_process *gpuio_process_settle_next(struct list_head *waiting)
{
	struct gpuio_process *process;

	do {
		gpuio_pause(0);
		spin_lock_irq(&gpuio_links);
		process = list_first_entry_or_null(&gpuio_ended_processes, struct gpuio_process,
						   after_end);
		if (process)
			list_move_tail(&process->after_end, waiting);
		spin_unlock_irq(&gpuio_links);
		if (!process)
			return NULL;
	} while (!list_empty(&process->threads));

	gpuio_process_strip(process);
	gpuio_gaps_add_global(&process->gaps, process->last.start_time);
	gpuio_gaps_end(&process->gaps);
	gpuio_process_touch(process, gpuio_now());
	process->settled = true;
	list_move_tail(&process->after_end, &settled_processes);
	return process;
}

bool gpuio_processes_wait(struct list_head *waiting)
{
	bool any = !list_empty(waiting);

	spin_lock_irq(&gpuio_links);
	list_splice(waiting, &gpuio_ended_processes);
	spin_unlock_irq(&gpuio_links);
	return any;
}

void gpuio_processes_sweep(u64 expire_before, bool (*needed)(const struct pid *pid))
{
	bool room = gpuio_memory_is_ample();
	struct gpuio_process *process, *next;

	list_for_each_entry_safe(process, next, &settled_processes, after_end) {
		gpuio_pause(0);
		/* A zombie can still be asked for by its PID. */
		if (process->readers || pid_has_task(process->pid, PIDTYPE_PID) ||
		    needed(process->pid))
			continue;
		if (gpuio_process_has_counts(process)) {
			if (room && min(last_dump_of_changes, process->changed) > expire_before)
				continue;
			forgotten_until = max(forgotten_until, process->changed);
		}
		list_del(&process->after_end);
		gpuio_process_free(process);
	}
}

bool gpuio_processes_remember(u64 since)
{
	last_dump_of_changes = gpuio_now();
	return !since || since > forgotten_until;
}

/* Return: whether it has become final. */
static bool finish_cgroup(struct gpuio_cgroup *cgroup)
{
	struct gpuio_cgroup *child;

	gpuio_for_each(child, &cgroup->children, sibling) {
		if (!child->final)
			return false;
		cgroup->did_io |= child->did_io;
		gpuio_pause(0);
	}
	cgroup->did_io |= cgroup->own.nr_rows || cgroup->expired.nr_rows;
	gpuio_cgroup_common_gaps(&cgroup->last_gaps, cgroup->start_time, cgroup->parent);
	gpuio_gaps_end(&cgroup->last_gaps);
	cgroup->end_time = gpuio_now();
	cgroup->final = true;
	return true;
}

static void expire_cgroup(struct gpuio_cgroup *cgroup)
{
	struct gpuio_cgroup *parent = cgroup->parent;
	bool unused;

	if (gpuio_cgroup_readers ||
	    gpuio_ledger_reserve(&parent->expired, &cgroup->own, GPUIO_WANT_ALL) ||
	    gpuio_ledger_reserve(&parent->expired, &cgroup->expired, GPUIO_WANT_ALL))
		return;

	spin_lock_irq(&gpuio_links);
	unused = list_empty(&cgroup->accounts) && list_empty(&cgroup->children) &&
		 !atomic_read(&cgroup->gaps.nr_open);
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
	if (cgroup->did_io || gpuio_gaps_exist(&cgroup->gaps))
		gpuio_cgroups_forgotten = max(gpuio_cgroups_forgotten, cgroup->id);
	gpuio_cgroup_free(cgroup);
}

/* Return: whether it has just become final, and has counts. */
static bool sweep_cgroup(struct gpuio_cgroup *cgroup, u64 expire_before)
{
	if (cgroup->cgrp) {
		if (READ_ONCE(cgroup->cgrp->self.flags) & CSS_ONLINE || gpuio_cgroup_name(cgroup))
			return false;
		cgroup_put(cgroup->cgrp);
		cgroup->cgrp = NULL;
	}
	if (!fold_accounts(&cgroup->accounts, GPUIO_OWNER_CGROUP))
		return false;
	if (!cgroup->final)
		return finish_cgroup(cgroup) && cgroup->did_io;
	if (cgroup->end_time < expire_before || !cgroup->did_io)
		expire_cgroup(cgroup);
	return false;
}

struct gpuio_cgroup *gpuio_cgroups_sweep(struct gpuio_cgroup *last, u64 expire_before)
{
	struct gpuio_cgroup *cgroup, *before;

	spin_lock_irq(&gpuio_links);
	cgroup = list_last_entry(last ? &last->all : &gpuio_cgroups, struct gpuio_cgroup, all);
	spin_unlock_irq(&gpuio_links);

	/* Children first. Hooks only append, which leaves these links alone. */
	for (; cgroup != gpuio_root_cgroup; cgroup = before) {
		gpuio_pause(cgroup->final ? cgroup->own.nr_rows : 0);
		before = list_prev_entry(cgroup, all);
		if (sweep_cgroup(cgroup, expire_before))
			return cgroup;
	}
	return NULL;
}

void gpuio_fold_exit(void)
{
	struct gpuio_process *process, *next_process;
	struct gpuio_thread *thread, *next_thread;

	while (!list_empty(&gpuio_accounts))
		gpuio_account_free(gpuio_account_of(gpuio_accounts.next, GPUIO_OWNER_SYSTEM));
	list_for_each_entry_safe(process, next_process, &gpuio_processes, all) {
		list_for_each_entry_safe(thread, next_thread, &process->threads, in_process)
			gpuio_thread_free(thread);
		gpuio_process_free(process);
		cond_resched();
	}
	gpuio_registrations_free_discarded();
	gpuio_ledger_free(&gpuio_system_past);
	gpuio_ledger_free(&gpuio_unowned_past);
}
