/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of libcufile and libhipfile, whose arguments have the same layout. */
#ifndef GPUIO_CALL_H
#define GPUIO_CALL_H

#include <linux/ptrace.h>

#include "library/caller.h"

/* For the current task's uprobes. They may reschedule. */
void gpuio_call_enter(const struct gpuio_site *site, struct pt_regs *regs);

/* @stack: what the stack pointer was at the entry of the function that returns. */
void gpuio_call_leave(const struct gpuio_site *site, unsigned long stack, long result);

/* The thread exits or has called exec. Does not sleep. */
void gpuio_calls_end(struct gpuio_thread *thread);

/*
 * Give up on the calls and entries of a library whose probes are gone, in the process with this
 * thread group ID. Either may be NULL, for all. Sleeps.
 */
void gpuio_calls_abandon(const struct gpuio_library *library, const struct pid *pid,
			 enum gpuio_acct_cause cause);

/* Free what programs that have ended left behind. Needs gpuio_reaper_lock alone. */
void gpuio_calls_reap(void);

void gpuio_calls_exit(void);

#endif /* GPUIO_CALL_H */
