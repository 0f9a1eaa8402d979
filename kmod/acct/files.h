/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts by file: of a process, of a watch, or a reader's sum of those. A table has room
 * for so many. A file that is not in use and has fared well makes way, and joins the rest.
 */
#ifndef GPUIO_FILES_H
#define GPUIO_FILES_H

#include <linux/fs.h>

#include "acct/ledger.h"
#include "acct/setup.h"
#include "base/storage.h"

#define GPUIO_MAX_FILES		1024

/**
 * struct gpuio_file_name - What is known of a file. @device and @path tell it from others.
 * @path: From the root of the process; "" for the rest.
 * @mount: Its mount point.
 * @options: Those of ext4, or "".
 * @inode: Its number.
 * @device: As in &struct gpuio_storage.
 * @open_flags: When it was first used.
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

/* How a file has fared. The first of these in which two files differ says which fared worse. */
enum gpuio_tally {
	GPUIO_TALLY_REFUSED,
	GPUIO_TALLY_SLOW_BYTES,
	GPUIO_TALLY_BYPASS_BYTES,
	GPUIO_TALLY_ERRORS,
	GPUIO_TALLY_FAST_BYTES,
	GPUIO_NR_TALLIES
};

/* Tells an open file from others without its path. Nothing in it is followed. */
struct gpuio_file_id {
	const struct inode *inode;
	u64 name_hash;
	u32 number;
	u32 generation;
};

static inline bool gpuio_file_ids_match(const struct gpuio_file_id *a,
					const struct gpuio_file_id *b)
{
	return a->inode == b->inode && a->name_hash == b->name_hash && a->number == b->number &&
	       a->generation == b->generation;
}

/**
 * struct gpuio_file - One file, or the rest.
 * @lock: Guards the fields down to @setup. It is taken with interrupts off.
 * @evicted: Its counts are the rest's now.
 * @registered: A library has been seen to take it. Set without the lock.
 * @used: A row has counted it among its files.
 * @reads_count: Its filesystem has been seen to add to a task's read_bytes.
 * @refusal: The errno of its latest fastpath transfer, if that failed. Read without the lock.
 * @text_size: Of @text.
 * @failed_time: When a transfer on it last failed.
 * @ledger: Routes, and an event row for each code with which it was refused.
 * @tallies: By enum gpuio_tally. They may be read without the lock, as may @ahead.
 * @io_time: In which it had transfers under way, up to @busy_until. Read without the lock.
 * @first_time: When the first of them began.
 * @busy_until: See @io_time.
 * @ahead: Bytes that storage has moved for it, and that no read has returned yet.
 * @pages: How many its cache had at @pages_time, when their growth was last added to @ahead.
 * @pages_time: See @pages.
 * @setup: Held: that of the program with which it fared worst. May be NULL.
 * @size: When a transfer last began.
 * @busy_since: Since when it has had transfers @in_flight without a break.
 * @in_flight: Each keeps the file as a hold does, and was begun by someone who had one.
 * @holds: Threads, handles and readers. It leaves zero only under the table's lock.
 * @path_hash: With its length. The tree goes by it first, since paths begin alike.
 * @node: In the table's tree. That lock guards it, and the fields down to @is_data.
 * @turn: In the order in which the table considers them for eviction.
 * @hash: In the table by @id, if it was found by one.
 * @id: How it was last opened.
 * @storage: Where it was then.
 * @is_data: It was no part of the installed software then.
 * @rcu: A call may end while its handle is being deregistered.
 * @name: Its text follows.
 * @text: See @name.
 */
struct gpuio_file {
	spinlock_t lock; /* the counts */
	bool evicted;
	bool registered;
	bool used;
	bool reads_count;
	u16 refusal;
	u32 text_size;
	u64 failed_time;
	struct gpuio_ledger ledger;
	u64 tallies[GPUIO_NR_TALLIES];
	u64 io_time;
	u64 first_time;
	u64 busy_until;
	u64 ahead;
	unsigned long pages;
	u64 pages_time;
	struct gpuio_setup *setup;
	u64 size;
	u64 busy_since;
	atomic_t in_flight;
	atomic_t holds;
	u64 path_hash;
	struct rb_node node;
	struct list_head turn;
	struct hlist_node hash;
	struct gpuio_file_id id;
	struct gpuio_storage storage;
	bool is_data;
	struct rcu_head rcu;
	struct gpuio_file_name name;
	char text[];
};

/**
 * struct gpuio_files - A table.
 * @lock: Guards which files it has. It is never taken in an interrupt.
 * @nr_files: How many, less the rest.
 * @tree: All of them, by the hash of their paths and then by name.
 * @turns: All of them, the next to be considered for eviction first.
 * @rest: All other files, and refusals that concern none.
 * @by_id: Those of a process.
 */
struct gpuio_files {
	spinlock_t lock; /* the tree and the lists */
	unsigned int nr_files;
	struct rb_root tree;
	struct list_head turns;
	struct gpuio_file *rest;
	struct hlist_head by_id[59];
};

/**
 * struct gpuio_open_file - What is known of a file that a thread uses.
 * @id: Which.
 * @storage: Where.
 * @is_data: It is no part of the installed software, nor shared memory.
 * @entry: Held. NULL if it was not needed, or for want of memory.
 */
struct gpuio_open_file {
	struct gpuio_file_id id;
	struct gpuio_storage storage;
	bool is_data;
	struct gpuio_file *entry;
};

static inline bool gpuio_file_fared_badly(const struct gpuio_file *file)
{
	return READ_ONCE(file->tallies[GPUIO_TALLY_REFUSED]) ||
	       READ_ONCE(file->tallies[GPUIO_TALLY_SLOW_BYTES]) ||
	       READ_ONCE(file->tallies[GPUIO_TALLY_BYPASS_BYTES]) ||
	       READ_ONCE(file->tallies[GPUIO_TALLY_ERRORS]);
}

/* Needs the file's lock. */
static inline void gpuio_file_tally(struct gpuio_file *file, enum gpuio_tally which, u64 amount)
{
	u64 sum = file->tallies[which] + amount;

	if (unlikely(sum < amount))
		sum = U64_MAX;
	WRITE_ONCE(file->tallies[which], which == GPUIO_TALLY_REFUSED ? !!sum : sum);
}

/* It had I/O under way from @start until @end. Needs its lock. */
static inline void gpuio_file_was_busy(struct gpuio_file *file, u64 start, u64 end)
{
	start = max(start, file->busy_until);
	if (unlikely(end <= start))
		return;
	if (unlikely(!file->first_time))
		file->first_time = start;
	WRITE_ONCE(file->io_time, file->io_time + end - start);
	file->busy_until = end;
}

/*
 * The same for a transfer that was not @in_flight. Shorter ones that ended meanwhile hide how much
 * of it is new, but it adds its whole length to the @io_time that the file had @before it.
 */
void gpuio_file_was_busy_unseen(struct gpuio_file *file, u64 start, u64 end, u64 before);

/* A sum of entries knows only that their times lie between the first start and the last end. */
static inline u64 gpuio_file_io_time(const struct gpuio_file *file)
{
	return min(file->io_time, file->busy_until - file->first_time);
}

/* It takes NULL as well. */
static inline void gpuio_file_note_size(struct gpuio_file *file, const struct file *open)
{
	if (likely(file))
		WRITE_ONCE(file->size, i_size_read(open->f_mapping->host));
}

/* Note whose setup a diagnosis of the file should go by. It takes NULL as well. */
void gpuio_file_blame(struct gpuio_file *file, struct gpuio_setup *setup);
void gpuio_file_blame_locked(struct gpuio_file *file, struct gpuio_setup *setup);

/* Find the table at @where, or make it. Return: NULL for want of memory. */
struct gpuio_files *gpuio_files_get(struct gpuio_files **where, unsigned int payer, gfp_t gfp);

/* Nobody uses it any more. It takes NULL as well. */
void gpuio_files_free(struct gpuio_files *files);

/* Find or add a file, and hold it. Return: the rest, if there is no room or no @name. */
struct gpuio_file *gpuio_file_hold(struct gpuio_files *files, const struct gpuio_file_name *name,
				   struct gpuio_setup *setup, gfp_t gfp);

/* The same for @open, by whose ID the next call finds it. Both set its entry. */
void gpuio_file_hold_open(struct gpuio_files *files, const struct gpuio_file_name *name,
			  struct gpuio_setup *setup, struct gpuio_open_file *open);

/* Return: false if no file has the ID of @open. Otherwise the rest of that is filled in. */
bool gpuio_file_hold_by_id(struct gpuio_files *files, struct gpuio_open_file *open);

/* Take a further hold, or give one up. Any context. They take NULL as well. */
static inline struct gpuio_file *gpuio_file_get(struct gpuio_file *file)
{
	if (file)
		atomic_inc(&file->holds);
	return file;
}

static inline void gpuio_file_release(struct gpuio_file *file)
{
	if (!file)
		return;
	/* Pairs with evict(). */
	smp_mb__before_atomic();
	atomic_dec(&file->holds);
}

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
