/* SPDX-License-Identifier: GPL-2.0 */
/* What the whole module shares. Documentation/architecture.md has the locking. */
#ifndef GPUIO_CORE_H
#define GPUIO_CORE_H

#include <linux/atomic.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>

#include "../uapi/gpuio_acct.h"

#define GPUIO_NR_PATHS		(GPUIO_ACCT_PATH_BATCH + 1)
#define GPUIO_NR_SOURCES	(GPUIO_ACCT_SOURCE_LIBRARY + 1)
#define GPUIO_NR_DIRECTIONS	(GPUIO_ACCT_DIRECTION_WRITE + 1)
#define GPUIO_NR_LOSS_KINDS	(GPUIO_ACCT_LOSS_KIND_RECORDS + 1)

/*
 * Held to read counters and to move or free them, so that a reader meets each
 * count exactly once. No hook takes it.
 */
extern struct mutex gpuio_lock;

/*
 * Held, with interrupts off, to link or unlink threads, processes, cgroups and
 * accounts. What a reader can reach is unlinked only under gpuio_lock as well.
 */
extern spinlock_t gpuio_links;

extern u64 gpuio_load_id;
extern u64 gpuio_load_time;
/* When all sources had started. An older process may have been missed. */
extern u64 gpuio_hooked_time;
extern atomic64_t gpuio_losses[GPUIO_NR_LOSS_KINDS];

/* Walk a list that hooks append to, under gpuio_lock or RCU. */
#define gpuio_for_each(pos, head, member) \
	list_for_each_entry_rcu(pos, head, member, lockdep_is_held(&gpuio_lock))

/**
 * struct gpuio_cursor - A place in a list that may change between two steps of a dump.
 * @serial: Of the entry that was visited last; 0 before the first.
 * @key: Finds that entry at once, if it is still there.
 */
struct gpuio_cursor {
	u64 serial;
	u64 key;
};

static inline u64 gpuio_now(void)
{
	return ktime_get_ns();
}

static inline void gpuio_lose(enum gpuio_acct_loss_kind kind, u64 count)
{
	atomic64_add(count, &gpuio_losses[kind]);
}

#endif /* GPUIO_CORE_H */
