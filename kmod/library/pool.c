// SPDX-License-Identifier: GPL-2.0

#include "../task.h"
#include "pool.h"

void gpuio_pool_init(struct gpuio_pool *pool)
{
	unsigned int direction;

	spin_lock_init(&pool->lock);
	for (direction = 0; direction < GPUIO_NR_DIRECTIONS; direction++)
		INIT_LIST_HEAD(&pool->waiting[direction]);
}

struct gpuio_claim gpuio_pool_grant(u64 *claimed, u64 moved, u64 mark, u64 rival_mark, u64 wanted)
{
	u64 window = moved - mark;
	struct gpuio_claim claim;

	/* What was moved before any open request began belongs to none. */
	*claimed = max(*claimed, min(mark, rival_mark));
	claim.bytes = min3(wanted, window, moved - *claimed);
	*claimed += claim.bytes;

	/* If every request is served in full, it does not matter who got which byte. */
	claim.contested = claim.bytes < wanted &&
			  (claim.bytes < window || (claim.bytes && rival_mark < moved));
	return claim;
}

static u64 least_rival_mark(struct gpuio_process *process, const struct gpuio_request *own)
{
	const struct gpuio_request *request;
	struct gpuio_thread *thread;
	u64 least = U64_MAX;

	list_for_each_entry(request, &process->pool.waiting[own->direction], waiting) {
		if (request != own) {
			least = request->mark;
			break;
		}
	}
	list_for_each_entry_rcu(thread, &process->threads, in_process) {
		request = &thread->call.request;
		/* Pairs with open_request(). */
		if (request != own && smp_load_acquire(&thread->call.serial) &&
		    READ_ONCE(request->direction) == own->direction)
			least = min(least, READ_ONCE(request->mark));
	}
	return least;
}

struct gpuio_claim gpuio_pool_claim(struct gpuio_process *process,
				    const struct gpuio_request *request, u64 wanted)
{
	unsigned int direction = request->direction;
	struct gpuio_pool *pool = &process->pool;
	struct gpuio_claim claim;
	unsigned long flags;
	u64 rival_mark;

	spin_lock_irqsave(&pool->lock, flags);
	rival_mark = least_rival_mark(process, request);
	claim = gpuio_pool_grant(&pool->claimed[direction], atomic64_read(&pool->moved[direction]),
				 request->mark, rival_mark, wanted);
	spin_unlock_irqrestore(&pool->lock, flags);
	return claim;
}

void gpuio_pool_enter(struct gpuio_pool *pool, struct gpuio_request *request)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	request->mark = atomic64_read(&pool->moved[request->direction]);
	list_add_tail(&request->waiting, &pool->waiting[request->direction]);
	spin_unlock_irqrestore(&pool->lock, flags);
}

void gpuio_pool_leave(struct gpuio_pool *pool, struct gpuio_request *request)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	list_del(&request->waiting);
	spin_unlock_irqrestore(&pool->lock, flags);
}

void gpuio_pool_note_refusal(struct gpuio_pool *pool, struct gpuio_refusal refusal)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	pool->refusal.device = refusal.device;
	pool->refusal.error = refusal.error;
	WRITE_ONCE(pool->refusal.time, refusal.time);
	spin_unlock_irqrestore(&pool->lock, flags);
}

struct gpuio_refusal gpuio_pool_refusal(struct gpuio_pool *pool)
{
	struct gpuio_refusal refusal;
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	refusal = pool->refusal;
	spin_unlock_irqrestore(&pool->lock, flags);
	return refusal;
}
