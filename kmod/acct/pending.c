// SPDX-License-Identifier: GPL-2.0

#include "acct/pending.h"

unsigned long gpuio_pending[1 << GPUIO_PENDING_BITS];

/* Return: the link to the op with this ID, or the link that ends the list. */
static struct gpuio_op **find(struct gpuio_op **link, unsigned long id)
{
	while (*link && (*link)->id != id)
		link = &(*link)->next_pending;
	return link;
}

void __gpuio_pending_add(struct gpuio_op *op)
{
	unsigned long flags, *bucket = gpuio_pending_bucket(op->id);
	struct gpuio_op *list, *stale, **link;

	local_irq_save(flags);
	list = gpuio_pending_lock(bucket);
	link = find(&list, op->id);
	stale = *link;
	op->next_pending = stale ? stale->next_pending : NULL;
	*link = op;
	gpuio_pending_unlock(bucket, list);
	local_irq_restore(flags);

	if (unlikely(stale))
		gpuio_op_abandon(stale, GPUIO_ACCT_CAUSE_LOST);
}

struct gpuio_op *gpuio_pending_advance(unsigned long id, u64 bytes, unsigned int error)
{
	unsigned long flags, *bucket = gpuio_pending_bucket(id);
	struct gpuio_op *list, *op, **link;

	local_irq_save(flags);
	list = gpuio_pending_lock(bucket);
	link = find(&list, id);
	op = *link;
	if (op && error && !op->error)
		op->error = error;
	if (op && bytes < op->left) {
		op->left -= bytes;
		op = NULL;
	} else if (op) {
		*link = op->next_pending;
	}
	gpuio_pending_unlock(bucket, list);
	local_irq_restore(flags);
	return op;
}

struct gpuio_op *gpuio_pending_take(unsigned long id)
{
	struct gpuio_op *op;
	unsigned long flags;

	local_irq_save(flags);
	op = gpuio_pending_try_finish(gpuio_pending_bucket(id), id, U64_MAX);
	local_irq_restore(flags);
	return likely(op) ? op : gpuio_pending_advance(id, U64_MAX, 0);
}

struct gpuio_op *gpuio_pending_take_if(unsigned long id,
				       bool (*matches)(const struct gpuio_op *, const void *),
				       const void *arg)
{
	unsigned long flags, *bucket = gpuio_pending_bucket(id);
	struct gpuio_op *list, *op, **link;

	if (!READ_ONCE(*bucket))
		return NULL;
	local_irq_save(flags);
	list = gpuio_pending_lock(bucket);
	link = find(&list, id);
	op = *link && matches(*link, arg) ? *link : NULL;
	if (op)
		*link = op->next_pending;
	gpuio_pending_unlock(bucket, list);
	local_irq_restore(flags);
	return op;
}

void gpuio_pending_abandon(enum gpuio_acct_source source, enum gpuio_acct_cause cause,
			   bool (*stale)(const struct gpuio_op *op))
{
	struct gpuio_op *list, *op, **link;
	unsigned long *bucket;

	for (bucket = gpuio_pending; bucket < gpuio_pending + ARRAY_SIZE(gpuio_pending); bucket++) {
		if (!READ_ONCE(*bucket))
			continue;
		local_irq_disable();
		list = gpuio_pending_lock(bucket);
		for (link = &list; (op = *link);) {
			if (op->id % GPUIO_PENDING_SOURCES == source && (!stale || stale(op))) {
				*link = op->next_pending;
				gpuio_op_abandon(op, cause);
			} else {
				link = &op->next_pending;
			}
		}
		gpuio_pending_unlock(bucket, list);
		local_irq_enable();
		cond_resched();
	}
}
