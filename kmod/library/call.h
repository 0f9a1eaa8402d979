/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of libcufile and libhipfile, whose arguments have the same layout. */
#ifndef GPUIO_CALL_H
#define GPUIO_CALL_H

#include <linux/ptrace.h>

#include "buffer.h"
#include "request.h"

#define GPUIO_NR_FUNCTIONS	(GPUIO_ACCT_FUNCTION_OTHER_IO + 1)

struct gpuio_library;

/**
 * struct gpuio_call - The outermost library call that a thread is in.
 * @lock: Held by the thread's handlers, against gpuio_call_abandon().
 * @serial: Not 0 while @request is open. Ops that the thread begins carry it.
 * @last_serial: The last one given out.
 * @library: Whose function it is; NULL if the thread is in none. It is only compared.
 * @function: An enum gpuio_acct_function.
 * @api: An enum gpuio_acct_api.
 * @unread: Some of its arguments could not be read.
 * @binding: What a driver's inner function has found; see binding.c.
 * @stack: The stack pointer at its entry.
 * @start: When it began, unless it is a read or write.
 * @args: Its first arguments, unless it is a read or write.
 * @request: If it is a read or write.
 * @memo: For gpuio_buffer_locate().
 */
struct gpuio_call {
	spinlock_t lock; /* the call */
	u32 serial;
	u32 last_serial;
	const struct gpuio_library *library;
	u8 function;
	u8 api;
	bool unread;
	u8 binding;
	unsigned long stack;
	u64 start;
	unsigned long args[4];
	struct gpuio_request request;
	struct gpuio_buffer_memo memo;
};

/**
 * gpuio_call_enter() - The current task enters a library's function.
 * @library: Which library.
 * @api: Its interface.
 * @function: Which function.
 * @regs: The task's user registers.
 */
void gpuio_call_enter(const struct gpuio_library *library, enum gpuio_acct_api api,
		      enum gpuio_acct_function function, struct pt_regs *regs);

/**
 * gpuio_call_leave() - The current task returns from a library's function.
 * @regs: Its user registers.
 */
void gpuio_call_leave(struct pt_regs *regs);

/**
 * gpuio_call_abandon() - Give up on the call that a thread is in. Does not sleep.
 * @thread: Whose.
 * @library: Only if it is in this library, if not NULL.
 * @cause: Why.
 */
void gpuio_call_abandon(struct gpuio_thread *thread, const struct gpuio_library *library,
			enum gpuio_acct_cause cause);

#endif /* GPUIO_CALL_H */
