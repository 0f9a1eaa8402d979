/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The end of accounts, threads, processes and cgroups: their counts go to their
 * heirs, and then they are freed. Functions need gpuio_reaper_lock and gpuio_lock,
 * and pause.
 */
#ifndef GPUIO_FOLD_H
#define GPUIO_FOLD_H

#include "acct/account.h"

/* Under gpuio_lock: the part of gpuio_system_past that had no thread. */
extern struct gpuio_ledger gpuio_unowned_past;

/* Under gpuio_lock. No cgroup is freed while it is raised. */
extern unsigned int gpuio_cgroup_readers;

/* Fold idle accounts while there are many, so that idle threads cost a reader nothing. */
void gpuio_accounts_sweep(void);

/* Fold the threads that have exited. Return: whether some still wait, as for I/O in flight. */
bool gpuio_threads_settle(void);

/*
 * Settle the next process that has ended and has no thread left, and return it.
 * Those that have one gather in @waiting. Return: NULL after the last.
 */
struct gpuio_process *gpuio_process_settle_next(struct list_head *waiting);

/* Hand @waiting back for the next time. Return: whether it held any. */
bool gpuio_processes_wait(struct list_head *waiting);

/*
 * Free the settled processes that nobody can ask for: neither @needed, nor a dump
 * of changes, which keeps those that settled at or after @expire_before.
 */
void gpuio_processes_sweep(u64 expire_before, bool (*needed)(const struct pid *pid));

/*
 * Keep ended processes for dumps of changes. Needs gpuio_lock alone.
 * Return: false if one that settled at or after @since has been freed.
 */
bool gpuio_processes_remember(u64 since);

/*
 * Settle the cgroups that were removed, and free those that ended before @expire_before.
 * Call it first with NULL, and then with what it returned.
 * Return: the next that has just become final and has counts, or NULL.
 */
struct gpuio_cgroup *gpuio_cgroups_sweep(struct gpuio_cgroup *last, u64 expire_before);

/* Free all tasks and accounts, once no hook is left. It needs no lock. */
void gpuio_fold_exit(void);

#endif /* GPUIO_FOLD_H */
