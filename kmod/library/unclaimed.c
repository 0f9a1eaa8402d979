// SPDX-License-Identifier: GPL-2.0

#include "library/unclaimed.h"

void gpuio_unclaimed_init(struct gpuio_unclaimed *bytes)
{
	unsigned int direction;

	spin_lock_init(&bytes->lock);
	for (direction = 0; direction < GPUIO_NR_DIRECTIONS; direction++)
		INIT_LIST_HEAD(&bytes->claimants[direction]);
}

struct gpuio_claim gpuio_unclaimed_grant(u64 *claimed, u64 moved, u64 mark, u64 rival_mark,
					 u64 wanted)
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

static u64 least_rival_mark(struct gpuio_unclaimed *bytes, const struct gpuio_claimant *own)
{
	const struct gpuio_claimant *rival;

	if (atomic_read(&bytes->early[own->direction]) > (own->open && !own->mark))
		return 0;
	list_for_each_entry(rival, &bytes->claimants[own->direction], node) {
		if (rival != own)
			return rival->mark;
	}
	return U64_MAX;
}

struct gpuio_claim gpuio_unclaimed_claim(struct gpuio_unclaimed *bytes,
					 const struct gpuio_claimant *claimant, u64 wanted)
{
	unsigned int direction = claimant->direction;
	struct gpuio_claim claim;
	unsigned long flags;

	spin_lock_irqsave(&bytes->lock, flags);
	claim = gpuio_unclaimed_grant(&bytes->claimed[direction],
				      atomic64_read(&bytes->moved[direction]), claimant->mark,
				      least_rival_mark(bytes, claimant), wanted);
	spin_unlock_irqrestore(&bytes->lock, flags);
	return claim;
}

void __gpuio_claimant_open(struct gpuio_unclaimed *bytes, struct gpuio_claimant *claimant)
{
	unsigned long flags;

	spin_lock_irqsave(&bytes->lock, flags);
	claimant->mark = atomic64_read(&bytes->moved[claimant->direction]);
	list_add_tail(&claimant->node, &bytes->claimants[claimant->direction]);
	spin_unlock_irqrestore(&bytes->lock, flags);
}

void __gpuio_claimant_close(struct gpuio_unclaimed *bytes, struct gpuio_claimant *claimant)
{
	unsigned long flags;

	spin_lock_irqsave(&bytes->lock, flags);
	list_del(&claimant->node);
	spin_unlock_irqrestore(&bytes->lock, flags);
}

void gpuio_unclaimed_note_refusal(struct gpuio_unclaimed *bytes, struct gpuio_refusal refusal)
{
	unsigned long flags;

	spin_lock_irqsave(&bytes->lock, flags);
	bytes->refusal.device = refusal.device;
	bytes->refusal.error = refusal.error;
	WRITE_ONCE(bytes->refusal.time, refusal.time);
	spin_unlock_irqrestore(&bytes->lock, flags);
}

struct gpuio_refusal gpuio_unclaimed_refusal(struct gpuio_unclaimed *bytes)
{
	struct gpuio_refusal refusal;
	unsigned long flags;

	spin_lock_irqsave(&bytes->lock, flags);
	refusal = bytes->refusal;
	spin_unlock_irqrestore(&bytes->lock, flags);
	return refusal;
}
