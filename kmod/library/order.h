/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An order is a range of a file that a program has asked a probed library for. A transfer's file
 * and offset tell which one it serves, on whichever thread, and so what only the call knew.
 * Nothing here sleeps.
 */
#ifndef GPUIO_ORDER_H
#define GPUIO_ORDER_H

#include <linux/rbtree.h>

#include "base/core.h"

/* How many orders are looked at for a transfer. */
#define GPUIO_MAX_CANDIDATES	64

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
 * struct gpuio_asked - What a call has asked for.
 * @range: In the file.
 * @address: In memory.
 * @location: From gpuio_buffer_locate().
 * @api: An enum gpuio_acct_api.
 * @unnamed: Its library's code is not among the process's texts.
 */
struct gpuio_asked {
	struct gpuio_range range;
	u64 address;
	u8 location;
	u8 api;
	bool unnamed;
};

/**
 * struct gpuio_order - One order.
 * @node: In the tree.
 * @asked: What it is.
 * @task: That has made a synchronous call, or NULL. It is only compared.
 * @served: How much of it transfers have covered.
 * @copied: One of those went through host memory.
 * @of_stream: It is no request.
 */
struct gpuio_order {
	struct rb_node node;
	struct gpuio_asked asked;
	const struct task_struct *task;
	u64 served;
	bool copied;
	bool of_stream;
};

/* Return: how many bytes they have in common, if their target is the same. */
u64 gpuio_ranges_overlap(const struct gpuio_range *a, const struct gpuio_range *b);

/* The rest need the program's lock. */

void gpuio_order_add(struct rb_root *orders, struct gpuio_order *order);

static inline void gpuio_order_del(struct rb_root *orders, struct gpuio_order *order)
{
	rb_erase(&order->node, orders);
}

/* Return: the one that the current task's transfer of @range fits best, or NULL. */
struct gpuio_order *gpuio_order_find(struct rb_root *orders, const struct gpuio_range *range);

#endif /* GPUIO_ORDER_H */
