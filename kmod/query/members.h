/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of the totals of those members of a watch that had I/O under way for longest. */
#ifndef GPUIO_MEMBERS_H
#define GPUIO_MEMBERS_H

#include "query/record.h"

#define GPUIO_MEMBERS_KEPT	128

/**
 * struct gpuio_member_totals - What one process has done.
 * @node: In a list of copies.
 * @pid: Its thread group ID, held.
 * @who: The process.
 * @io_time: Its own.
 * @sum: Its counts.
 */
struct gpuio_member_totals {
	struct list_head node;
	struct pid *pid;
	struct gpuio_task_info who;
	u64 io_time;
	struct gpuio_ledger sum;
};

/**
 * struct gpuio_members - A list of copies. Its owner serializes all use.
 * @list: The longest I/O time first.
 * @count: How many.
 * @payer: Who pays for them.
 */
struct gpuio_members {
	struct list_head list;
	unsigned int count;
	unsigned int payer;
};

void gpuio_members_init(struct gpuio_members *members, unsigned int payer);

/* Keep a copy if it has counts and earns a place. Sleeps. Return: 0 or -ENOMEM. */
int gpuio_members_offer(struct gpuio_members *members, const struct gpuio_member_totals *totals);

/* Move the first into a record that was reset. Return: 0, -ENOMEM, or -ENOENT if none is left. */
int gpuio_members_take(struct gpuio_members *members, struct gpuio_record *record);

void gpuio_members_free(struct gpuio_members *members);

#endif /* GPUIO_MEMBERS_H */
