/* SPDX-License-Identifier: GPL-2.0 */
/* The core's locks. Documentation/architecture.md has their order. */
#ifndef GPUIO_LOCK_H
#define GPUIO_LOCK_H

#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* Held by whoever frees threads, processes, cgroups, accounts or subscribers. */
extern struct mutex gpuio_reaper_lock;

/*
 * Held to read counters and to move or free them, so that a reader meets each
 * count exactly once. No hook takes it, and every loop under it calls gpuio_pause().
 */
extern struct mutex gpuio_lock;

/*
 * Held, with interrupts off, to link or unlink threads, processes, cgroups and
 * accounts. What a reader can reach is unlinked only under both mutexes as well.
 */
extern spinlock_t gpuio_links;

/* The reaper's work, which it initializes. */
extern struct delayed_work gpuio_settle_work;

/* With interrupts off the preemption count can be spared, and spin_lock()'s call with it. */
static inline void gpuio_lock_quickly(spinlock_t *lock)
{
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK))
		spin_lock(lock);
	else
		do_raw_spin_lock(spinlock_check(lock));
}

static inline void gpuio_unlock_quickly(spinlock_t *lock)
{
	if (IS_ENABLED(CONFIG_DEBUG_SPINLOCK))
		spin_unlock(lock);
	else
		do_raw_spin_unlock(spinlock_check(lock));
}

#define gpuio_entries_stay() (lockdep_is_held(&gpuio_lock) || lockdep_is_held(&gpuio_reaper_lock))

/* Walk a list that hooks append to, under either mutex or RCU. */
#define gpuio_for_each(pos, head, member) \
	list_for_each_entry_rcu(pos, head, member, gpuio_entries_stay())

#define GPUIO_ROWS_PER_HOLD	256

extern unsigned int gpuio_rows_this_hold;

void __gpuio_pause(void);

/*
 * Note a step of work on so many rows, and now and then drop gpuio_lock for a
 * moment. Without gpuio_reaper_lock, any entry may have been freed afterwards.
 */
static inline void gpuio_pause(unsigned int rows)
{
	lockdep_assert_held(&gpuio_lock);
	gpuio_rows_this_hold += 1 + rows;
	if (unlikely(gpuio_rows_this_hold >= GPUIO_ROWS_PER_HOLD))
		__gpuio_pause();
}

/* Something has ended, and waits to be folded or freed. Any context. */
static inline void gpuio_settle_soon(void)
{
	mod_delayed_work(system_power_efficient_wq, &gpuio_settle_work, 0);
}

/* The same for what nobody waits for. Many that end in a row then wake the reaper once. */
static inline void gpuio_settle_later(void)
{
	queue_delayed_work(system_power_efficient_wq, &gpuio_settle_work, HZ / 20);
}

/* Settle at once, and wait for it. Under neither mutex. */
static inline void gpuio_settle_now(void)
{
	gpuio_settle_soon();
	flush_delayed_work(&gpuio_settle_work);
}

#endif /* GPUIO_LOCK_H */
