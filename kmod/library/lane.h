/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lane holds a program's unclaimed bytes between one storage device and one GPU,
 * so that a request cannot claim what was moved for another drive or GPU. Lanes
 * last as long as their program, and lookups write nothing. Nothing here sleeps.
 */
#ifndef GPUIO_LANE_H
#define GPUIO_LANE_H

#include "library/unclaimed.h"

#define GPUIO_LANE_BITS	5

/**
 * struct gpuio_lanes - A program's lanes.
 * @buckets: Lists that only grow, at their heads.
 * @count: Of the lanes.
 * @laneless: Open requests that any transfer may serve, by direction.
 */
struct gpuio_lanes {
	struct gpuio_lane *buckets[1 << GPUIO_LANE_BITS];
	atomic_t count;
	atomic_t laneless[GPUIO_NR_DIRECTIONS];
};

/* Find or make one. Return: its bytes, or NULL if there is no room. */
struct gpuio_unclaimed *gpuio_lane_get(struct gpuio_lanes *lanes, dev_t device, u32 gpu,
				       unsigned int payer);

/* Return: a lane's bytes if a request in this direction is open there, or NULL. */
struct gpuio_unclaimed *gpuio_lane_in_use(struct gpuio_lanes *lanes, dev_t device, u32 gpu,
					  unsigned int direction);

/* They go after an RCU grace period. */
void gpuio_lanes_free(struct gpuio_lanes *lanes, unsigned int payer);

#endif /* GPUIO_LANE_H */
