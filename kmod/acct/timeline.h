/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The length of a union of intervals, which may be added in any order.
 *
 * An interval adds only the time in it that was idle, so a timeline has to remember when it was
 * busy. It keeps the busy time so far as a line through a few points. The recent past is exact.
 * Further back it keeps only the corners that matter to an interval long enough to reach there.
 */
#ifndef GPUIO_TIMELINE_H
#define GPUIO_TIMELINE_H

#include <linux/types.h>

#define GPUIO_TIMELINE_POINTS	30

/* By @time it had been busy for so long. */
struct gpuio_point {
	u64 time;
	u64 busy;
};

/* Zeros at first. Its owner serializes changes. */
struct gpuio_timeline {
	unsigned int count;
	struct gpuio_point points[GPUIO_TIMELINE_POINTS];
};

/* It never falls. */
static inline u64 gpuio_timeline_total(const struct gpuio_timeline *line)
{
	return line->count ? line->points[line->count - 1].busy : 0;
}

void gpuio_timeline_add(struct gpuio_timeline *line, u64 start, u64 end);

/* Exact if @to is empty, or was never busy in the stretches that @from has thinned out. */
void gpuio_timeline_merge(struct gpuio_timeline *to, const struct gpuio_timeline *from);

#endif /* GPUIO_TIMELINE_H */
