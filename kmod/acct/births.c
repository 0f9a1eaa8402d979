// SPDX-License-Identifier: GPL-2.0
/*
 * A job's coverage must not suffer from gaps that ended before its cgroup was made. IDs
 * grow, so a cgroup is no older than any birth with a lower ID.
 */

#include <linux/cgroup.h>
#include <trace/events/cgroup.h>

#include "acct/births.h"
#include "base/coverage.h"
#include "base/tracepoint.h"

#define RING_SIZE	1024

/* The last RING_SIZE of @count births, in the order of their IDs. */
struct ring {
	unsigned long count;
	struct birth {
		u64 id;
		u64 time;
	} births[RING_SIZE];
};

static DEFINE_SPINLOCK(births_lock);
static u64 first_born = U64_MAX;
static struct ring recent;
/* The first after each common gap. A cgroup that is older than all of these has had gaps. */
static struct ring landmarks;

static void add(struct ring *ring, struct birth birth)
{
	ring->births[ring->count++ % RING_SIZE] = birth;
}

/* Return: the time of the last birth whose ID is at most @id, or 0. */
static u64 search(const struct ring *ring, u64 id)
{
	unsigned long low = ring->count - min_t(unsigned long, ring->count, RING_SIZE);
	unsigned long high = ring->count, middle;
	u64 time = 0;

	while (low < high) {
		middle = low + (high - low) / 2;
		if (ring->births[middle % RING_SIZE].id > id) {
			high = middle;
		} else {
			time = ring->births[middle % RING_SIZE].time;
			low = middle + 1;
		}
	}
	return time;
}

static void on_mkdir(void *data, struct cgroup *cgrp, const char *path)
{
	struct birth birth = { cgroup_id(cgrp), gpuio_now() };
	unsigned long flags;

	if (cgrp->root != &cgrp_dfl_root)
		return;
	spin_lock_irqsave(&births_lock, flags);
	add(&recent, birth);
	if (search(&landmarks, birth.id) <= gpuio_common_gaps_ended())
		add(&landmarks, birth);
	WRITE_ONCE(first_born, min(first_born, birth.id));
	spin_unlock_irqrestore(&births_lock, flags);
}

u64 gpuio_cgroup_birth(u64 id)
{
	unsigned long flags;
	u64 time;

	spin_lock_irqsave(&births_lock, flags);
	time = search(&recent, id) ?: search(&landmarks, id) ?: gpuio_load_time;
	spin_unlock_irqrestore(&births_lock, flags);
	return time;
}

bool gpuio_cgroup_is_older_than_module(u64 id)
{
	return id < READ_ONCE(first_born);
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(cgroup_mkdir, on_mkdir),
	{}
};

int gpuio_births_init(void)
{
	return gpuio_tracepoints_attach(tracepoints);
}

void gpuio_births_exit(void)
{
	gpuio_tracepoints_detach(tracepoints);
}
