/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a program was set up when it was first seen to use a library. A diagnosis needs this,
 * and the program may be gone by then. Nothing here sleeps.
 */
#ifndef GPUIO_SETUP_H
#define GPUIO_SETUP_H

#include <linux/llist.h>
#include <linux/refcount.h>

#include "acct/task_info.h"
#include "base/core.h"

/* Tells one view of the filesystems from another. Neither is ever followed. */
struct gpuio_mounts {
	const void *namespace;
	const void *root;
};

/**
 * struct gpuio_setup - One program's. Only @flags, @api and @drivers_noted change.
 * @users: The program, its files, and the list of those that have just started.
 * @payer: The process's.
 * @flags: An enum gpuio_acct_setup_flags.
 * @api: An enum gpuio_acct_api: that of the innermost library that it has called.
 * @forced: A bit for each API whose compatibility mode @environment forces.
 * @drivers_noted: @flags is final.
 * @of_library: Without this it only says whose files they are, and has no text or flags.
 * @inner_pid: In its own namespace.
 * @pid: Held.
 * @who: Who it was then.
 * @mounts: What it saw then.
 * @started: See gpuio_setups_started().
 * @directory: Follows @environment.
 * @environment: As the spec describes it.
 */
struct gpuio_setup {
	refcount_t users;
	unsigned int payer;
	unsigned int flags;
	u8 api;
	u8 forced;
	bool drivers_noted;
	bool of_library;
	pid_t inner_pid;
	struct pid *pid;
	struct gpuio_task_info who;
	struct gpuio_mounts mounts;
	struct llist_node started;
	const char *directory;
	char environment[];
};

struct gpuio_mounts gpuio_current_mounts(void);

/*
 * Find the current program's at @where, which holds it, or make it. The second is for a program
 * that has used no library. Return: NULL for want of memory.
 */
struct gpuio_setup *gpuio_setup_of_library(struct gpuio_setup **where, unsigned int payer,
					   enum gpuio_acct_api api, unsigned int flags);
struct gpuio_setup *gpuio_setup_of_owner(struct gpuio_setup **where, unsigned int payer);

/* Return: those of libraries that were made since the last call, each held. */
struct llist_node *gpuio_setups_started(void);

/* The library has opened its drivers by now. Only the first call looks. It takes NULL as well. */
void gpuio_setup_note_drivers(struct gpuio_setup *setup);

/* These two take NULL as well. */
static inline struct gpuio_setup *gpuio_setup_get(struct gpuio_setup *setup)
{
	if (setup)
		refcount_inc(&setup->users);
	return setup;
}

void gpuio_setup_put(struct gpuio_setup *setup);

/* No hook and no reaper is left. */
void gpuio_setups_exit(void);

#endif /* GPUIO_SETUP_H */
