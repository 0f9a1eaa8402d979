/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An order is a range of a file that a program has asked for, and that a library's
 * other threads may serve. A transfer's file and offset tell which one it serves.
 * Each stream-ordered call is one. So is each request, in a program whose slices are
 * followed. Nothing here sleeps.
 */
#ifndef GPUIO_ORDER_H
#define GPUIO_ORDER_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "base/core.h"

/* A file and a direction. The file is all zeros if it is not known. */
struct gpuio_target {
	u64 inode;
	dev_t device;
	u32 write;
};

/* What an order or a transfer covers. */
struct gpuio_range {
	struct gpuio_target target;
	u64 offset;
	u64 size;
};

/**
 * struct gpuio_order - One order.
 * @node: In the tree.
 * @range: What was asked for.
 * @served: How much of that transfers have covered.
 * @copied: How much of that went through host memory.
 * @shared: Another order covered one of those transfers too, and it may have been that one's.
 * @of_stream: It is no request.
 */
struct gpuio_order {
	struct rb_node node;
	struct gpuio_range range;
	u64 served;
	u64 copied;
	bool shared;
	bool of_stream;
};

/**
 * struct gpuio_orders - A program's open orders.
 * @lock: Guards them, and the program's streams. It is never taken in an interrupt.
 * @tree: By target, then offset.
 */
struct gpuio_orders {
	spinlock_t lock; /* the orders */
	struct rb_root tree;
};

/*
 * For a transfer of the current task's. @end gets where the file ends for it.
 * Return: false if @fd is not open.
 */
bool gpuio_target_of(int fd, bool write, struct gpuio_target *target, u64 *end);

/* Return: how many bytes they have in common, if their target is the same. */
u64 gpuio_ranges_overlap(const struct gpuio_range *a, const struct gpuio_range *b);

/* The rest need the lock. */

void gpuio_order_add(struct gpuio_orders *orders, struct gpuio_order *order);

static inline void gpuio_order_del(struct gpuio_orders *orders, struct gpuio_order *order)
{
	rb_erase(&order->node, &orders->tree);
}

/* Return: the one that a transfer of @range fits best, or NULL. */
struct gpuio_order *gpuio_order_find(struct gpuio_orders *orders, const struct gpuio_range *range);

/* Return: any one with this target, or NULL. */
struct gpuio_order *gpuio_order_find_any(struct gpuio_orders *orders,
					 const struct gpuio_target *target);

#endif /* GPUIO_ORDER_H */
