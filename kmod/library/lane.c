// SPDX-License-Identifier: GPL-2.0

#include <linux/hash.h>

#include "base/memory.h"
#include "library/lane.h"

#define MAX_LANES	512

struct gpuio_lane {
	struct gpuio_lane *next;
	u64 key;
	struct gpuio_unclaimed bytes;
	struct rcu_head rcu;
};

static u64 key_of(dev_t device, u32 gpu)
{
	return (u64)gpu << 32 | device;
}

static struct gpuio_lane **bucket_of(struct gpuio_lanes *lanes, u64 key)
{
	return &lanes->buckets[hash_64(key, GPUIO_LANE_BITS)];
}

static struct gpuio_unclaimed *find_from(struct gpuio_lane *lane, u64 key)
{
	while (lane && lane->key != key)
		lane = lane->next;
	return lane ? &lane->bytes : NULL;
}

/* It tries again only when a lane was added, which happens MAX_LANES times. */
static noinline struct gpuio_unclaimed *add_lane(struct gpuio_lanes *lanes, u64 key,
						 unsigned int payer)
{
	struct gpuio_lane *lane, **bucket = bucket_of(lanes, key);
	struct gpuio_unclaimed *rival = NULL;

	if (!atomic_add_unless(&lanes->count, 1, MAX_LANES))
		return NULL;
	lane = gpuio_alloc(sizeof(*lane), payer, GPUIO_GFP_HOOK);
	if (lane) {
		lane->key = key;
		gpuio_unclaimed_init(&lane->bytes);
		while (!rival) {
			lane->next = READ_ONCE(*bucket);
			rival = find_from(lane->next, key);
			if (!rival && cmpxchg(bucket, lane->next, lane) == lane->next)
				return &lane->bytes;
		}
		gpuio_free(lane, sizeof(*lane), payer);
	}
	atomic_dec(&lanes->count);
	return rival;
}

struct gpuio_unclaimed *gpuio_lane_get(struct gpuio_lanes *lanes, dev_t device, u32 gpu,
				       unsigned int payer)
{
	u64 key = key_of(device, gpu);

	return find_from(READ_ONCE(*bucket_of(lanes, key)), key) ?: add_lane(lanes, key, payer);
}

struct gpuio_unclaimed *gpuio_lane_in_use(struct gpuio_lanes *lanes, dev_t device, u32 gpu,
					  unsigned int direction)
{
	u64 key = key_of(device, gpu);
	struct gpuio_unclaimed *bytes = find_from(READ_ONCE(*bucket_of(lanes, key)), key);

	return bytes && gpuio_unclaimed_has_claimants(bytes, direction) ? bytes : NULL;
}

void gpuio_lanes_free(struct gpuio_lanes *lanes, unsigned int payer)
{
	struct gpuio_lane *lane, *next;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lanes->buckets); i++) {
		for (lane = lanes->buckets[i]; lane; lane = next) {
			next = lane->next;
			gpuio_uncharge(sizeof(*lane), payer);
			kfree_rcu(lane, rcu);
		}
	}
}
