/* SPDX-License-Identifier: GPL-2.0 */
/* A watch keeps the totals of a process, or of a tree of them, beyond their exits. */
#ifndef GPUIO_WATCH_H
#define GPUIO_WATCH_H

#include "query/members.h"

/* Each watch on a process adds to the cost of its forks and its exit. */
#define GPUIO_MAX_WATCHES	64

struct gpuio_watch;

/*
 * Watch a process and, with @tree, what it forks from now on. With @probes it is a job.
 * @viewer must outlive the watch. Needs gpuio_lock.
 * Return: it, or ERR_PTR(): -ESRCH, -EPERM, -EUSERS or -ENOMEM.
 */
struct gpuio_watch *gpuio_watch_new(struct pid *pid, bool tree, bool probes,
				    const struct gpuio_viewer *viewer);

/*
 * Add the descendants that the process of a new watch has now, but not the current process or its
 * own: a job may start the tool that measures it. Needs gpuio_lock.
 */
void gpuio_watch_adopt(struct gpuio_watch *watch);

/* Fill in a fresh record for the watch's own viewer. Takes gpuio_lock. Return: 0 or -ENOMEM. */
int gpuio_watch_read(struct gpuio_watch *watch, struct gpuio_record *record);

/* Likewise, offer its members, past and present, to a reader's list; or its files to a table. */
int gpuio_watch_copy_members(struct gpuio_watch *watch, struct gpuio_members *copies);
int gpuio_watch_add_files(struct gpuio_watch *watch, struct gpuio_files *sum);

/* The next two need gpuio_reaper_lock and gpuio_lock, and pause. */
void gpuio_watch_free(struct gpuio_watch *watch);

/* Fold the members that have settled. Return: whether some have ended and still wait. */
bool gpuio_watches_settle(void);

/* Whether a watch still needs this process's entry. */
bool gpuio_watched(const struct pid *pid);

/* Hooks, under RCU. The last runs when a process's last thread exits. */
void gpuio_watches_fork(struct task_struct *parent, struct task_struct *child);
void gpuio_watches_exec(struct task_struct *task);
void gpuio_watches_exit(struct task_struct *task);

#endif /* GPUIO_WATCH_H */
