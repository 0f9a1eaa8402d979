/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fastpath bytes that cannot be tied to one library call: those of cuFile's
 * pool threads and of batches. A request may claim what was moved while it was
 * open, and each byte is claimed once.
 */
#ifndef GPUIO_POOL_H
#define GPUIO_POOL_H

#include "../core.h"

/**
 * struct gpuio_refusal - A fastpath transfer that failed.
 * @time: When it began.
 * @device: Its storage.
 * @error: Its errno.
 */
struct gpuio_refusal {
	u64 time;
	dev_t device;
	u16 error;
};

/**
 * struct gpuio_pool - A process's unassigned fastpath bytes.
 * @lock: Guards @claimed, @waiting and @refusal. Taken with interrupts off.
 * @moved: By direction. It only grows.
 * @claimed: By direction: what was claimed, or can no longer be.
 * @waiting: By direction: open batch entries, oldest first.
 * @refusal: The latest failure among these transfers.
 */
struct gpuio_pool {
	spinlock_t lock; /* claims */
	atomic64_t moved[GPUIO_NR_DIRECTIONS];
	u64 claimed[GPUIO_NR_DIRECTIONS];
	struct list_head waiting[GPUIO_NR_DIRECTIONS];
	struct gpuio_refusal refusal;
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

struct gpuio_process;
struct gpuio_request;

void gpuio_pool_init(struct gpuio_pool *pool);

/**
 * gpuio_pool_grant() - The arithmetic of a claim.
 * @claimed: The pool's, which is advanced.
 * @moved: The pool's, now.
 * @mark: What it was when the request began.
 * @rival_mark: The least mark of the other open requests; U64_MAX if there are none.
 * @wanted: The request's bytes that its own thread did not move.
 *
 * Return: The result.
 */
struct gpuio_claim gpuio_pool_grant(u64 *claimed, u64 moved, u64 mark, u64 rival_mark, u64 wanted);

/**
 * gpuio_pool_claim() - Claim bytes for a request that is ending.
 * @process: The request's.
 * @request: Which. It still counts as open.
 * @wanted: Its bytes that its own thread did not move.
 *
 * Return: The result.
 */
struct gpuio_claim gpuio_pool_claim(struct gpuio_process *process,
				    const struct gpuio_request *request, u64 wanted);

/* A batch entry opens and closes. Calls are found through their threads instead. */
void gpuio_pool_enter(struct gpuio_pool *pool, struct gpuio_request *request);
void gpuio_pool_leave(struct gpuio_pool *pool, struct gpuio_request *request);

void gpuio_pool_note_refusal(struct gpuio_pool *pool, struct gpuio_refusal refusal);

/* Whether the latest refusal began at or after @since. */
static inline bool gpuio_pool_refused_since(const struct gpuio_pool *pool, u64 since)
{
	return READ_ONCE(pool->refusal.time) >= since;
}

/* Return: the latest refusal. */
struct gpuio_refusal gpuio_pool_refusal(struct gpuio_pool *pool);

#endif /* GPUIO_POOL_H */
