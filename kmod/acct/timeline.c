// SPDX-License-Identifier: GPL-2.0

#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/string.h>

#include "acct/timeline.h"

/* A point may go if that moves the line by no more than its age, shifted right by this. */
#define TOLERANCE_SHIFT	5

/* The busy time at @time, which lies from @a up to @b. */
static __always_inline u64 interpolate(const struct gpuio_point *a, const struct gpuio_point *b,
				       u64 time)
{
	u64 span = b->time - a->time, rise = b->busy - a->busy, part = time - a->time;
	unsigned int shift;

	if (likely(span <= U32_MAX))
		return a->busy + div_u64(rise * part, span);
	shift = fls64(span) - 32;
	return a->busy + (div_u64((rise >> shift) * (part >> shift), span >> shift) << shift);
}

/* @next is the first point that is not before @time, or the end. */
static u64 busy_at(const struct gpuio_timeline *line, const struct gpuio_point *next, u64 time)
{
	if (next == line->points)
		return 0;
	if (next == line->points + line->count)
		return next[-1].busy;
	return interpolate(next - 1, next, time);
}

/* With a @shift of 0 only the first and the last point stay. */
static void thin_out(struct gpuio_timeline *line, unsigned int shift)
{
	struct gpuio_point *kept = line->points, *last = kept + line->count - 1, *point;
	u64 now = last->time;
	s64 error;

	for (point = kept + 1; point < last; point++) {
		error = interpolate(kept, point + 1, point->time) - point->busy;
		if (shift && abs(error) > (now - point->time) >> shift % 64)
			*++kept = *point;
	}
	*++kept = *last;
	line->count = kept + 1 - line->points;
}

static noinline void make_room(struct gpuio_timeline *line)
{
	unsigned int shift = TOLERANCE_SHIFT;

	while (line->count > GPUIO_TIMELINE_POINTS * 3 / 4)
		thin_out(line, shift--);
}

static noinline void add_anywhere(struct gpuio_timeline *line, u64 start, u64 end)
{
	struct gpuio_point *first, *later, *stop, *point;
	u64 from, to, gain;

	if (line->count + 2 > GPUIO_TIMELINE_POINTS)
		make_room(line);

	/* Two points take the place of those from @first up to @later. */
	stop = line->points + line->count;
	for (later = stop; later > line->points && later[-1].time > end;)
		later--;
	for (first = later; first > line->points && first[-1].time >= start;)
		first--;
	to = busy_at(line, later, end);
	from = min(busy_at(line, first, start), to);
	gain = end - start - min(to - from, end - start);

	for (point = later; point < stop; point++)
		point->busy += gain;
	if (later < stop)
		memmove(first + 2, later, (stop - later) * sizeof(*later));
	first[0] = (struct gpuio_point){ start, from };
	first[1] = (struct gpuio_point){ end, to + gain };
	line->count = first + 2 + (stop - later) - line->points;
}

void gpuio_timeline_add(struct gpuio_timeline *line, u64 start, u64 end)
{
	struct gpuio_point *next = line->points + line->count;

	if (start >= end)
		return;
	if (!line->count || line->count + 2 > GPUIO_TIMELINE_POINTS || start <= next[-1].time) {
		add_anywhere(line, start, end);
		return;
	}
	next[0] = (struct gpuio_point){ start, next[-1].busy };
	next[1] = (struct gpuio_point){ end, next[-1].busy + end - start };
	line->count += 2;
}

void gpuio_timeline_merge(struct gpuio_timeline *to, const struct gpuio_timeline *from)
{
	const struct gpuio_point *point;

	for (point = from->points + 1; point < from->points + from->count; point++)
		gpuio_timeline_add(to, point->time - (point->busy - point[-1].busy), point->time);
}
