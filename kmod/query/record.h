/* SPDX-License-Identifier: GPL-2.0 */
/* One scope's totals, collected for one reader. */
#ifndef GPUIO_RECORD_H
#define GPUIO_RECORD_H

#include "acct/walk.h"
#include "base/coverage.h"
#include "base/gpu.h"
#include "base/memory.h"
#include "query/access.h"

/**
 * struct gpuio_cursor - A place in a list that may change between two steps of a dump.
 * @serial: Of the entry that was given last; 0 before the first.
 * @key: Finds that entry at once, or an earlier one, if it is still there.
 */
struct gpuio_cursor {
	u64 serial;
	u64 key;
};

/*
 * Move to the next entry. Return: false if the cursor had lost its place and is
 * still catching up, one entry for each step, so that the dump can pause.
 */
static inline bool gpuio_cursor_step(struct gpuio_cursor *cursor, u64 serial, u64 key)
{
	cursor->key = key;
	if (serial <= cursor->serial)
		return false;
	cursor->serial = serial;
	return true;
}

/**
 * struct gpuio_record - A reply before it is encoded. What is zero is not sent.
 * @viewer: Who it is for.
 * @want: Which parts, as enum gpuio_acct_want.
 * @time: When the counts had been read.
 * @sum: The counts.
 * @io_time: The subject's, if it is wanted.
 * @gaps: Their gaps.
 * @who: The subject.
 * @is_task: Whether @who is a task's, with a user and a name.
 * @is_member: It is one member of a watch, whose gaps only the watch has.
 * @has_user: Whether @who is a cgroup's, with a user.
 * @pid: In the viewer's namespace.
 * @tid: Likewise.
 * @gpu: If set, the subject, whose rows alone are sent.
 * @gpu_number: Its number.
 * @cgroup_parent_id: Of a cgroup.
 * @cgroup_path: The record's own copy.
 * @members: Of a watch.
 * @job: Likewise.
 * @lost: Of a notification.
 * @file: If set, the subject. Its owner keeps it, and @setup, for as long as they are here.
 * @setup: Of @file, or of a program that has started.
 */
struct gpuio_record {
	const struct gpuio_viewer *viewer;
	u32 want;
	u64 time;
	struct gpuio_ledger sum;
	u64 io_time;
	struct gpuio_gaps gaps;
	struct gpuio_task_info who;
	bool is_task;
	bool is_member;
	bool has_user;
	pid_t pid;
	pid_t tid;
	const struct gpuio_gpu *gpu;
	unsigned int gpu_number;
	u64 cgroup_parent_id;
	char *cgroup_path;
	u32 members;
	u32 job;
	u64 lost;
	const struct gpuio_file *file;
	const struct gpuio_setup *setup;
};

static inline void gpuio_record_init(struct gpuio_record *record,
				     const struct gpuio_viewer *viewer, u32 want)
{
	*record = (struct gpuio_record){
		.viewer = viewer,
		.want = want,
		.sum = GPUIO_LEDGER(GPUIO_PAYER_NONE),
	};
}

/* Make it ready for the next subject of the same kind. */
static inline void gpuio_record_reset(struct gpuio_record *record)
{
	gpuio_ledger_reset(&record->sum, record->want);
	gpuio_gaps_clear(&record->gaps);
	record->io_time = 0;
	record->who.end_time = 0;
	record->cgroup_parent_id = 0;
	if (unlikely(record->cgroup_path)) {
		kfree(record->cgroup_path);
		record->cgroup_path = NULL;
	}
}

static inline void gpuio_record_free(struct gpuio_record *record)
{
	gpuio_ledger_free(&record->sum);
	kfree(record->cgroup_path);
}

/* Make a reading of the system a GPU's record. Return: false if there is no such GPU. */
static inline bool gpuio_record_pick_gpu(struct gpuio_record *record, unsigned int number)
{
	record->gpu = gpuio_gpu(number);
	record->gpu_number = number;
	return record->gpu;
}

/* Add a ledger that gpuio_lock keeps still. Return: 0 or -ENOMEM. */
static inline int gpuio_record_add(struct gpuio_record *record, const struct gpuio_ledger *ledger)
{
	return ledger->newest ? gpuio_ledger_merge(&record->sum, ledger, record->want) : 0;
}

static inline int gpuio_record_add_account(struct gpuio_account *account, void *record)
{
	struct gpuio_record *reading = record;

	return gpuio_account_sum(account, &reading->sum, reading->want);
}

/*
 * Add all that an owner has: its folded counts, and its list of live accounts.
 * It pauses, and the owner may be gone afterwards. Return: 0 or -ENOMEM.
 */
static inline int gpuio_record_add_owner(struct gpuio_record *record,
					 struct gpuio_ledger *past,
					 struct list_head *accounts, enum gpuio_owner owner)
{
	if (record->want & GPUIO_ACCT_WANT_NO_COUNTERS)
		return 0;
	gpuio_ledger_follow(&record->sum, past);
	return gpuio_record_add(record, past) ?:
	       gpuio_walk_list(accounts, owner, gpuio_record_add_account, record);
}

static inline bool gpuio_record_wants_time(const struct gpuio_record *record)
{
	return record->want & GPUIO_ACCT_WANT_TIME && !(record->want & GPUIO_ACCT_WANT_NO_COUNTERS);
}

/* After the subject's accounts have been added, which brings it up to date. */
static inline int gpuio_record_add_time(struct gpuio_record *record, struct gpuio_io_time *time)
{
	if (!gpuio_record_wants_time(record))
		return 0;
	return gpuio_io_time_read(time, &record->io_time, &record->sum);
}

#endif /* GPUIO_RECORD_H */
