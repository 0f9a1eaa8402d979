// SPDX-License-Identifier: GPL-2.0

#include "base/compat.h"
#include "library/order.h"

#define order_of(pointer)	rb_entry_safe(pointer, struct gpuio_order, node)

u64 gpuio_ranges_overlap(const struct gpuio_range *a, const struct gpuio_range *b)
{
	u64 from = max(a->offset, b->offset), to = min(a->offset + a->size, b->offset + b->size);

	return from < to ? to - from : 0;
}

#define ORDER(a, b)	(((a) > (b)) - ((a) < (b)))

static int compare_targets(const struct gpuio_target *a, const struct gpuio_target *b)
{
	return ORDER(a->inode, b->inode) ?: ORDER(a->device, b->device) ?:
	       ORDER(a->write, b->write);
}

static int compare(const struct gpuio_target *target, u64 offset, const struct gpuio_order *order)
{
	const struct gpuio_range *range = &order->asked.range;

	return compare_targets(target, &range->target) ?: ORDER(offset, range->offset);
}

/* Of orders that are alike, the oldest comes last. */
static bool is_before(struct rb_node *a, const struct rb_node *b)
{
	const struct gpuio_range *range = &order_of(a)->asked.range;

	return compare(&range->target, range->offset, order_of(b)) <= 0;
}

void gpuio_order_add(struct rb_root *orders, struct gpuio_order *order)
{
	order->served = 0;
	order->copied = false;
	rb_add(&order->node, orders, is_before);
}

static struct gpuio_order *if_on(const struct gpuio_target *target, struct gpuio_order *order)
{
	return order && !compare_targets(target, &order->asked.range.target) ? order : NULL;
}

/* The last one on @target that begins at @offset or before. */
static struct gpuio_order *last_until(struct rb_root *orders,
				      const struct gpuio_target *target, u64 offset)
{
	struct gpuio_order *found = NULL, *order = order_of(orders->rb_node);

	while (order) {
		if (compare(target, offset, order) < 0) {
			order = order_of(order->node.rb_left);
		} else {
			found = order;
			order = order_of(order->node.rb_right);
		}
	}
	return if_on(target, found);
}

static bool is_served(const struct gpuio_order *order)
{
	return order->served >= order->asked.range.size;
}

/*
 * Where several cover a transfer, each must still get its bytes in the end. So the smallest
 * goes first, which fewer transfers fit; and then a request, which does not wait for them.
 */
static bool fits_better(const struct gpuio_order *a, const struct gpuio_order *b,
			const struct gpuio_range *range)
{
	u64 of_a = gpuio_ranges_overlap(&a->asked.range, range);
	u64 of_b = gpuio_ranges_overlap(&b->asked.range, range);

	if (is_served(a) != is_served(b))
		return is_served(b);
	if (of_a != of_b)
		return of_a > of_b;
	if (a->asked.range.size != b->asked.range.size)
		return a->asked.range.size < b->asked.range.size;
	return !a->of_stream && b->of_stream;
}

static struct gpuio_order *best_on(struct rb_root *orders, const struct gpuio_target *target,
				   const struct gpuio_range *range)
{
	struct gpuio_order *order = last_until(orders, target, range->offset + range->size - 1);
	struct gpuio_order *best = NULL;
	unsigned int left = GPUIO_MAX_CANDIDATES;

	for (; order && left--; order = if_on(target, order_of(rb_prev(&order->node)))) {
		if (!gpuio_ranges_overlap(&order->asked.range, range))
			continue;
		if (order->task == current)
			return order;
		if (!best || fits_better(order, best, range))
			best = order;
	}
	return best;
}

struct gpuio_order *gpuio_order_find(struct rb_root *orders, const struct gpuio_range *range)
{
	return best_on(orders, &range->target, range) ?:
	       best_on(orders, &(struct gpuio_target){ .write = range->target.write }, range);
}
