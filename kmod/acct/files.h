/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts by file: of a process, of a watch, or a reader's sum of those. A table has room
 * for so many. A file that is closed and has fared well makes way, and joins the rest.
 */
#ifndef GPUIO_FILES_H
#define GPUIO_FILES_H

#include "acct/ledger.h"
#include "acct/setup.h"

#define GPUIO_MAX_FILES		1024

/**
 * struct gpuio_file_name - What is known of a file. @device and @path tell it from others.
 * @path: From the root of the process; "" for the rest.
 * @mount: Its mount point.
 * @options: Those of ext4, or "".
 * @inode: Its number.
 * @device: As in &struct gpuio_storage.
 * @open_flags: When it was first registered.
 * @mode: Its type and permissions.
 * @filesystem: As in &struct gpuio_storage.
 */
struct gpuio_file_name {
	const char *path;
	const char *mount;
	const char *options;
	u64 inode;
	dev_t device;
	u32 open_flags;
	umode_t mode;
	u8 filesystem;
};

static inline size_t gpuio_file_text_size(const struct gpuio_file_name *name)
{
	return strlen(name->path) + strlen(name->mount) + strlen(name->options) + 3;
}

/* How a file has fared. The first of these in which two files differ says which fared worse. */
enum gpuio_tally {
	GPUIO_TALLY_REFUSED,
	GPUIO_TALLY_SLOW_BYTES,
	GPUIO_TALLY_ERRORS,
	GPUIO_TALLY_FAST_BYTES,
	GPUIO_NR_TALLIES
};

/**
 * struct gpuio_file - One file, or the rest.
 * @lock: Guards the fields down to @setup. It is never taken in an interrupt.
 * @evicted: Its counts are the rest's now.
 * @ledger: Routes, and an event row for each code with which it was refused.
 * @tallies: By enum gpuio_tally. They may be read without the lock.
 * @setup: Held: that of the program with which it fared worst. May be NULL.
 * @holds: Handles and readers. Under the table's lock, as are the next two.
 * @node: In the table's tree.
 * @idle: In the table's list of those that have no hold.
 * @rcu: A call may end while its handle is being deregistered.
 * @name: Its text follows.
 * @text: See @name.
 */
struct gpuio_file {
	spinlock_t lock; /* the counts */
	bool evicted;
	struct gpuio_ledger ledger;
	u64 tallies[GPUIO_NR_TALLIES];
	struct gpuio_setup *setup;
	unsigned int holds;
	struct rb_node node;
	struct list_head idle;
	struct rcu_head rcu;
	struct gpuio_file_name name;
	char text[];
};

/**
 * struct gpuio_files - A table.
 * @lock: Guards which files it has. It is never taken in an interrupt.
 * @nr_files: How many, less the rest.
 * @nr_idle: How many of them have no hold.
 * @tree: All of them, by name.
 * @idle: Those without a hold.
 * @rest: All other files, and refusals that concern none.
 */
struct gpuio_files {
	spinlock_t lock; /* the tree and the list */
	unsigned int nr_files;
	unsigned int nr_idle;
	struct rb_root tree;
	struct list_head idle;
	struct gpuio_file *rest;
};

static inline bool gpuio_file_fared_badly(const struct gpuio_file *file)
{
	return READ_ONCE(file->tallies[GPUIO_TALLY_REFUSED]) ||
	       READ_ONCE(file->tallies[GPUIO_TALLY_SLOW_BYTES]) ||
	       READ_ONCE(file->tallies[GPUIO_TALLY_ERRORS]);
}

/* These two need the file's lock. */
static __always_inline void gpuio_file_tally(struct gpuio_file *file, enum gpuio_tally which,
					     u64 amount)
{
	u64 sum = file->tallies[which] + min(amount, ~file->tallies[which]);

	WRITE_ONCE(file->tallies[which], which == GPUIO_TALLY_REFUSED ? !!sum : sum);
}

static __always_inline void gpuio_file_blame(struct gpuio_file *file, struct gpuio_setup *setup)
{
	if (likely(setup == file->setup || !setup))
		return;
	gpuio_setup_put(file->setup);
	file->setup = gpuio_setup_get(setup);
}

/* Find the table at @where, or make it. Return: NULL for want of memory. */
struct gpuio_files *gpuio_files_get(struct gpuio_files **where, unsigned int payer, gfp_t gfp);

/* Nobody uses it any more. It takes NULL as well. */
void gpuio_files_free(struct gpuio_files *files);

/* Find or add a file, and hold it. Return: the rest, if there is no room or no @name. */
struct gpuio_file *gpuio_file_hold(struct gpuio_files *files, const struct gpuio_file_name *name,
				   struct gpuio_setup *setup, gfp_t gfp);
void gpuio_file_release(struct gpuio_files *files, struct gpuio_file *file);

/*
 * Add @from, which may be in use, to a table that only the caller writes. It pauses.
 * Return: 0, or -ENOMEM with a part added.
 */
int gpuio_files_merge(struct gpuio_files *to, struct gpuio_files *from);

/*
 * Of a table that has stopped changing: its files, the worst first, then the rest, then NULL.
 * Return: an array for kvfree(), or NULL for want of memory.
 */
struct gpuio_file **gpuio_files_rank(const struct gpuio_files *files);

#endif /* GPUIO_FILES_H */
