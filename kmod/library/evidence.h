/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Any user can write a library, and have it return any number. So bytes that no
 * fastpath moved are believed only as far as the kernel can vouch for them.
 */
#ifndef GPUIO_EVIDENCE_H
#define GPUIO_EVIDENCE_H

#include <linux/sched.h>

#include "base/core.h"

/* What the current thread has read or written by system calls so far. */
static inline u64 gpuio_own_io(unsigned int direction)
{
#ifdef CONFIG_TASK_XACCT
	return direction == GPUIO_ACCT_DIRECTION_READ ? current->ioac.rchar : current->ioac.wchar;
#else
	return 0;
#endif
}

/**
 * struct gpuio_testimony - Bytes that a library says it has moved for the current process.
 * @bytes: How many.
 * @start: When it began to.
 * @direction: An enum gpuio_acct_direction.
 * @traceless: They went in a way that the process's I/O counters need not show.
 * @payer: The process's.
 * @believed: The process's sum of such bytes in that direction, which is added to.
 */
struct gpuio_testimony {
	u64 bytes;
	u64 start;
	unsigned int direction;
	bool traceless;
	unsigned int payer;
	atomic64_t *believed;
};

/* For bytes beyond the growth of gpuio_own_io(). Does not sleep. */
bool gpuio_believe(const struct gpuio_testimony *testimony);

/* The most that a task's process can have moved through host memory. Return: false if unknown. */
bool gpuio_most_moved(struct task_struct *task, u64 *bytes);

#endif /* GPUIO_EVIDENCE_H */
