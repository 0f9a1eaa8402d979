/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ops by the address of the kernel's own object for the transfer, so that the
 * hook at its end can find them. Each bucket is a list with a lock in bit 0.
 */
#ifndef GPUIO_PENDING_H
#define GPUIO_PENDING_H

#include <linux/hash.h>

#include "acct/op.h"

#define GPUIO_PENDING_BITS	14
#define GPUIO_PENDING_LOCK	1UL
#define GPUIO_PENDING_SOURCES	8

static_assert(GPUIO_NR_SOURCES <= GPUIO_PENDING_SOURCES);

extern unsigned long gpuio_pending[1 << GPUIO_PENDING_BITS];

/* Addresses are aligned, which leaves room to keep the sources apart. */
static inline unsigned long gpuio_pending_id(enum gpuio_acct_source source, const void *object)
{
	return (unsigned long)object | source;
}

static inline unsigned long *gpuio_pending_bucket(unsigned long id)
{
	return gpuio_pending + hash_long(id, GPUIO_PENDING_BITS);
}

/* Whether an op that was added before now can have this ID. Writes nothing. */
static inline bool gpuio_pending_possible(unsigned long id)
{
	return READ_ONCE(*gpuio_pending_bucket(id));
}

/* Return: the bucket's list. Interrupts are off, so nothing preempts the holder. */
static inline struct gpuio_op *gpuio_pending_lock(unsigned long *bucket)
{
	while (unlikely(test_and_set_bit_lock(0, bucket)))
		cpu_relax();
	return (struct gpuio_op *)(READ_ONCE(*bucket) & ~GPUIO_PENDING_LOCK);
}

static inline void gpuio_pending_unlock(unsigned long *bucket, struct gpuio_op *list)
{
	/* Stores the list and clears the lock in one. */
	smp_store_release(bucket, (unsigned long)list);
}

void __gpuio_pending_add(struct gpuio_op *op);

/* An op that has the same ID is abandoned. Nearly every op is alone in its bucket. */
static inline void gpuio_pending_add(unsigned long id, struct gpuio_op *op)
{
	op->id = id;
	op->next_pending = NULL;
	if (unlikely(cmpxchg_release(gpuio_pending_bucket(id), 0, (unsigned long)op)))
		__gpuio_pending_add(op);
}

/* Needs interrupts off. Return: the op, removed, if it is first and these bytes end it well. */
static __always_inline struct gpuio_op *gpuio_pending_try_finish(unsigned long *bucket,
								 unsigned long id, u64 bytes)
{
	struct gpuio_op *op = gpuio_pending_lock(bucket);

	if (likely(op && op->id == id && bytes >= op->left && !op->error)) {
		gpuio_pending_unlock(bucket, op->next_pending);
		return op;
	}
	gpuio_pending_unlock(bucket, op);
	return NULL;
}

/* Return: the op, which the caller must end or file again; or NULL. */
struct gpuio_op *gpuio_pending_take(unsigned long id);

/* The same if it @matches, which runs under the bucket's lock. */
struct gpuio_op *gpuio_pending_take_if(unsigned long id,
				       bool (*matches)(const struct gpuio_op *, const void *),
				       const void *arg);

/*
 * A part of a transfer has ended: take @bytes off op->left, and keep the first @error.
 * Return: the op, removed, if that was its last part; or NULL.
 */
struct gpuio_op *gpuio_pending_advance(unsigned long id, u64 bytes, unsigned int error);

/* Give up on the ops that @stale picks, or on all once the source's hooks are gone. Sleeps. */
void gpuio_pending_abandon(enum gpuio_acct_source source, enum gpuio_acct_cause cause,
			   bool (*stale)(const struct gpuio_op *op));

#endif /* GPUIO_PENDING_H */
