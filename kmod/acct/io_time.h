/* SPDX-License-Identifier: GPL-2.0 */
/* The wall-clock time in which a process, a watch or a cgroup had I/O under way. */
#ifndef GPUIO_IO_TIME_H
#define GPUIO_IO_TIME_H

#include <linux/spinlock.h>

#include "acct/ledger.h"
#include "acct/timeline.h"

/* In place of a device: all storage together. */
#define GPUIO_ALL_STORAGE	((dev_t)-1)
/* Further devices share the number 0 with unknown storage. */
#define GPUIO_TIMED_DEVICES	16

/**
 * struct gpuio_io_time - One scope's.
 * @lock: Guards the rest. It is taken with interrupts off.
 * @payer: Who pays for @lines.
 * @nr_lines: How many there are.
 * @freed: It takes no more time.
 * @lines: One for all storage, and one for each device. They are only ever added. While there is
 *         just one, it stands for all storage too.
 */
struct gpuio_io_time {
	spinlock_t lock; /* the timelines */
	u16 payer;
	u8 nr_lines;
	bool freed;
	struct gpuio_device_line *lines;
};

void gpuio_io_time_init(struct gpuio_io_time *time, unsigned int payer);

/* Hooks may go on calling gpuio_io_time_add() for as long as RCU keeps @time itself. */
void gpuio_io_time_free(struct gpuio_io_time *time);

/**
 * gpuio_io_time_add() - Note that I/O was under way from @start to @end.
 * @time: The scope's.
 * @device: Where, or GPUIO_ALL_STORAGE.
 * @and_all: Note it for all storage as well.
 * @start: When it began.
 * @end: When it ended.
 *
 * Context: Interrupts off.
 * Return: Whether another had to wait for the lock.
 */
bool gpuio_io_time_add(struct gpuio_io_time *time, dev_t device, bool and_all, u64 start, u64 end);

/* Give a watch the past of a process. Does not sleep. */
void gpuio_io_time_merge(struct gpuio_io_time *to, struct gpuio_io_time *from);

/* On all storage together. */
u64 gpuio_io_time_total(struct gpuio_io_time *time);

/* Set @total, and give a reader's @sum a time row for each device. Return: 0 or -ENOMEM. */
int gpuio_io_time_read(struct gpuio_io_time *time, u64 *total, struct gpuio_ledger *sum);

#endif /* GPUIO_IO_TIME_H */
