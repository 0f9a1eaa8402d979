/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The results of system calls, for the sources whose entry hooks ask for them. A return probe
 * would cost three times as much, and can be missed.
 */
#ifndef GPUIO_RETURNS_H
#define GPUIO_RETURNS_H

#include <linux/uaccess.h>

#include "acct/task.h"

/**
 * struct gpuio_returns - What a source does with them.
 * @returned: The thread's system call returns @result. Preemption is off.
 * @abandon: Give up whatever the thread has open, if anything. No hook of the source's is left.
 */
struct gpuio_returns {
	void (*returned)(struct gpuio_thread *thread, struct pt_regs *regs, long result);
	void (*abandon)(struct gpuio_thread *thread);
};

/* For an entry hook of the current task's. */
static inline void gpuio_await_return(struct gpuio_thread *thread, enum gpuio_acct_source source)
{
	thread->awaited_by = source;
}

/* Read what a driver has just written back. Return: 0 or -EFAULT. */
static inline int gpuio_read_user_word(u64 *word, unsigned long address)
{
	int err;

	pagefault_disable();
	err = get_user(*word, (u64 __user *)address);
	pagefault_enable();
	return err;
}

/* For the placing() of a source's probes, which no other runs beside. Return: 0 or an errno. */
int gpuio_returns_start(enum gpuio_acct_source source, const struct gpuio_returns *returns);

/* For their removed(), whatever came of the start. */
void gpuio_returns_stop(enum gpuio_acct_source source);

#endif /* GPUIO_RETURNS_H */
