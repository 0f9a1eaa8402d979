/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fastpath bytes that cannot be tied to one library call: those of cuFile's
 * pool threads and of batches. A request may claim what was moved while it was
 * open, and each byte is claimed once. Nothing here sleeps or loops.
 */
#ifndef GPUIO_UNCLAIMED_H
#define GPUIO_UNCLAIMED_H

#include <linux/list.h>
#include <linux/spinlock.h>

#include "base/core.h"

/* A fastpath transfer that failed: when it began, its storage and its errno. */
struct gpuio_refusal {
	u64 time;
	dev_t device;
	u16 error;
};

/**
 * struct gpuio_unclaimed - Such bytes of a process, or of a lane. The arrays are by direction.
 * @lock: Guards @claimed, @claimants and @refusal. Taken with interrupts off.
 * @moved: It only grows.
 * @claimed: What was claimed, or can no longer be.
 * @early: Open requests that began before anything was moved. They take no lock.
 * @claimants: The other open requests, oldest first.
 * @refusal: The latest failure among these transfers.
 */
struct gpuio_unclaimed {
	spinlock_t lock; /* claims */
	atomic64_t moved[GPUIO_NR_DIRECTIONS];
	u64 claimed[GPUIO_NR_DIRECTIONS];
	atomic_t early[GPUIO_NR_DIRECTIONS];
	struct list_head claimants[GPUIO_NR_DIRECTIONS];
	struct gpuio_refusal refusal;
};

/**
 * struct gpuio_claimant - A request's standing.
 * @node: In the claimants, unless @mark is 0.
 * @mark: What had been moved when it began.
 * @direction: The request's.
 * @open: Others' claims make allowance for it.
 */
struct gpuio_claimant {
	struct list_head node;
	u64 mark;
	u8 direction;
	bool open;
};

/**
 * struct gpuio_claim - What came of a claim.
 * @bytes: Granted.
 * @contested: Other requests may have had bytes of this one's, or this one of theirs.
 */
struct gpuio_claim {
	u64 bytes;
	bool contested;
};

void gpuio_unclaimed_init(struct gpuio_unclaimed *bytes);

void __gpuio_claimant_open(struct gpuio_unclaimed *bytes, struct gpuio_claimant *claimant);
void __gpuio_claimant_close(struct gpuio_unclaimed *bytes, struct gpuio_claimant *claimant);

static inline void gpuio_claimant_open(struct gpuio_unclaimed *bytes,
				       struct gpuio_claimant *claimant, unsigned int direction)
{
	claimant->direction = direction;
	claimant->open = true;
	claimant->mark = atomic64_read(&bytes->moved[direction]);
	if (claimant->mark)
		__gpuio_claimant_open(bytes, claimant);
	else
		atomic_inc(&bytes->early[direction]);
}

/* Calling it twice does no harm, and the request may still claim what is left. */
static inline void gpuio_claimant_close(struct gpuio_unclaimed *bytes,
					struct gpuio_claimant *claimant)
{
	if (!claimant->open)
		return;
	claimant->open = false;
	if (claimant->mark)
		__gpuio_claimant_close(bytes, claimant);
	else
		atomic_dec(&bytes->early[claimant->direction]);
}

/* Whether any request is open. */
static inline bool gpuio_unclaimed_has_claimants(struct gpuio_unclaimed *bytes,
						 unsigned int direction)
{
	return atomic_read(&bytes->early[direction]) || !list_empty(&bytes->claimants[direction]);
}

/**
 * gpuio_unclaimed_grant() - The arithmetic of a claim.
 * @claimed: The process's, which is advanced.
 * @moved: The process's, now.
 * @mark: What that was when the request began.
 * @rival_mark: The least mark of the other open requests; U64_MAX if there are none.
 * @wanted: The request's bytes that its own thread did not move.
 *
 * Return: The result.
 */
struct gpuio_claim gpuio_unclaimed_grant(u64 *claimed, u64 moved, u64 mark, u64 rival_mark,
					 u64 wanted);

/* For a request that is ending. */
struct gpuio_claim gpuio_unclaimed_claim(struct gpuio_unclaimed *bytes,
					 const struct gpuio_claimant *claimant, u64 wanted);

void gpuio_unclaimed_note_refusal(struct gpuio_unclaimed *bytes, struct gpuio_refusal refusal);
struct gpuio_refusal gpuio_unclaimed_refusal(struct gpuio_unclaimed *bytes);

/* Whether the latest refusal began at or after @since. */
static inline bool gpuio_unclaimed_refused_since(const struct gpuio_unclaimed *bytes, u64 since)
{
	return READ_ONCE(bytes->refusal.time) >= since;
}

#endif /* GPUIO_UNCLAIMED_H */
