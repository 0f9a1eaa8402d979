/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How an account's transfers become the I/O time of its process, watches and cgroups.
 *
 * Threads share those, so an account tells them once in a period at most. Until then it only adds
 * up how long it was busy, and that is told as one interval. A single thread's time is exact all
 * the same. Short transfers of several threads are taken to overlap at random within a period.
 *
 * Everything here needs the account's lock.
 */
#ifndef GPUIO_BUSY_H
#define GPUIO_BUSY_H

#include "acct/cgroup.h"
#include "acct/task.h"

/**
 * struct gpuio_spell - Busy time that has not been told yet.
 * @device: On which storage, or GPUIO_ALL_STORAGE.
 * @length: How much.
 * @end: When the last transfer ended.
 * @due: When it is to be told.
 * @next: That of another device.
 */
struct gpuio_spell {
	dev_t device;
	u64 length;
	u64 end;
	u64 due;
	struct gpuio_spell *next;
};

/**
 * struct gpuio_busy - An account's.
 * @all: Of all its transfers. While they are on one device, it stands for that too. After
 *       that, each device has a spell of its own in the list that this one heads.
 * @process: The account's, or NULL.
 * @cgroup: The account's.
 * @payer: The account's.
 * @backoff: How often the period is doubled, as other accounts were telling at the same time.
 */
struct gpuio_busy {
	struct gpuio_spell all;
	struct gpuio_process *process;
	struct gpuio_cgroup *cgroup;
	unsigned int payer;
	unsigned int backoff;
};

/* Transfers end in order, but may have begun in any. */
static inline void gpuio_spell_extend(struct gpuio_spell *spell, u64 start, u64 end)
{
	if (likely(start >= spell->end))
		spell->length += end - start;
	else
		spell->length = max(spell->length + end - spell->end, end - start);
	spell->end = end;
}

void __gpuio_busy_add(struct gpuio_busy *busy, dev_t device, u64 start, u64 now);

/* A transfer was under way from @start until @now, which was read under the lock. */
static inline void gpuio_busy_add(struct gpuio_busy *busy, dev_t device, u64 start, u64 now)
{
	if (likely(device == busy->all.device && now < busy->all.due))
		gpuio_spell_extend(&busy->all, start, now);
	else
		__gpuio_busy_add(busy, device, start, now);
}

/* Tell all that there is to tell. */
void gpuio_busy_flush(struct gpuio_busy *busy);

/* Of an account that is closed. It needs no lock. */
void gpuio_busy_free(struct gpuio_busy *busy);

#endif /* GPUIO_BUSY_H */
