/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The library calls that a thread has open. A call is known by the stack pointer at
 * its entry, which is the same again at its return. Nothing here sleeps.
 *
 * A thread can have several: in a signal handler, in fibers, or left behind by an
 * exception or a longjmp. A fiber's call can return on another thread.
 */
#ifndef GPUIO_CALLER_H
#define GPUIO_CALLER_H

#include <linux/list_bl.h>

#include "library/batch.h"

/* Of one thread. A further call takes the place of the oldest. */
#define GPUIO_MAX_OPEN_CALLS	64
/**
 * struct gpuio_call - A library call. Whoever takes it from its caller owns it.
 * @hash: In the table by process and @stack, also while it waits to be used again.
 * @node: In its caller's calls.
 * @caller: While it is open.
 * @program: Whose it is.
 * @stack: The stack pointer at its entry.
 * @site: Its entry point.
 * @request: Of a read or write.
 * @buffer: For the next request.
 * @start: When any other call began.
 * @args: Its first arguments.
 * @submission: Of a submission.
 * @order: Of a stream-ordered call: its number, or 0 if it is not followed.
 */
struct gpuio_call {
	struct hlist_bl_node hash;
	struct hlist_node node;
	struct gpuio_caller *caller;
	struct gpuio_program *program;
	unsigned long stack;
	struct gpuio_site site;
	struct gpuio_request request;
	struct gpuio_hint buffer;
	u64 start;
	unsigned long args[5];
	union {
		struct gpuio_submission submission;
		u64 order;
	};
};

/**
 * struct gpuio_caller - A thread that calls a library.
 * @lock: Guards @calls and @running, against a detach and against other threads' returns.
 * @nr_calls: How many.
 * @calls: The open ones, newest first.
 * @running: The read or write that it is taken to be in, or NULL.
 * @spare: A call to be used again. Only the thread touches it.
 * @thread: Its entry in the core.
 * @program: Held.
 * @rcu: Other threads reach it without a lock.
 */
struct gpuio_caller {
	spinlock_t lock; /* the open calls */
	unsigned int nr_calls;
	struct hlist_head calls;
	struct gpuio_call *running;
	struct gpuio_call *spare;
	struct gpuio_thread *thread;
	struct gpuio_program *program;
	struct rcu_head rcu;
};

static inline bool gpuio_is_vectored(unsigned int function)
{
	return function == GPUIO_ACCT_FUNCTION_READV || function == GPUIO_ACCT_FUNCTION_WRITEV;
}

static inline bool gpuio_is_transfer(unsigned int function)
{
	return function == GPUIO_ACCT_FUNCTION_READ || function == GPUIO_ACCT_FUNCTION_WRITE ||
	       gpuio_is_vectored(function);
}

static inline bool gpuio_is_stream_ordered(unsigned int function)
{
	return function == GPUIO_ACCT_FUNCTION_READ_ASYNC ||
	       function == GPUIO_ACCT_FUNCTION_WRITE_ASYNC;
}

struct gpuio_caller *__gpuio_caller_get(enum gpuio_acct_api api);

/* Find or make the current task's. Return: NULL for want of memory. */
static inline struct gpuio_caller *gpuio_caller_get(enum gpuio_acct_api api)
{
	struct gpuio_thread *thread = gpuio_own_thread();

	return likely(thread && thread->caller) ? thread->caller : __gpuio_caller_get(api);
}

/* Free one that has no call open. */
void gpuio_caller_free(struct gpuio_caller *caller);

/* The rest of a call's life is inline, since function calls would be a tenth of its cost. */

/* File @call, or a new one if it is NULL, under @stack. Return: NULL for want of memory. */
struct gpuio_call *gpuio_call_rehash(struct gpuio_program *program, struct gpuio_call *call,
				     unsigned long stack);

/* For the current task's caller: a call to fill in and open, or NULL for want of memory. */
static inline struct gpuio_call *gpuio_call_new(struct gpuio_caller *caller, unsigned long stack)
{
	struct gpuio_call *call = caller->spare;

	caller->spare = NULL;
	if (likely(call && call->stack == stack))
		return call;
	return gpuio_call_rehash(caller->program, call, stack);
}

void __gpuio_call_free(struct gpuio_call *call);

/* @keeper: the current task's caller, which may use it again; or NULL. */
static inline void gpuio_call_free(struct gpuio_call *call, struct gpuio_caller *keeper)
{
	if (likely(keeper && !keeper->spare))
		keeper->spare = call;
	else
		__gpuio_call_free(call);
}

static inline void gpuio_call_open(struct gpuio_caller *caller, struct gpuio_call *call)
{
	spin_lock(&caller->lock);
	hlist_add_head(&call->node, &caller->calls);
	WRITE_ONCE(caller->nr_calls, caller->nr_calls + 1);
	WRITE_ONCE(call->caller, caller);
	if (likely(gpuio_is_transfer(call->site.function)))
		caller->running = call;
	spin_unlock(&caller->lock);
}

/* Take the newest call that @matches, which runs under the lock. Return: it, or NULL. */
static __always_inline struct gpuio_call *
gpuio_call_take_if(struct gpuio_caller *caller,
		   bool (*matches)(const struct gpuio_call *, const void *), const void *arg)
{
	struct gpuio_call *call, *found = NULL;

	spin_lock(&caller->lock);
	hlist_for_each_entry(call, &caller->calls, node) {
		if (!matches(call, arg))
			continue;
		if (call == caller->running)
			caller->running = NULL;
		hlist_del(&call->node);
		WRITE_ONCE(caller->nr_calls, caller->nr_calls - 1);
		WRITE_ONCE(call->caller, NULL);
		found = call;
		break;
	}
	spin_unlock(&caller->lock);
	return found;
}

struct gpuio_exit {
	const struct gpuio_site *site;
	unsigned long stack;
};

static inline bool gpuio_call_returns_at(const struct gpuio_call *call, const void *arg)
{
	const struct gpuio_exit *exit = arg;

	return call->stack == exit->stack && call->site.library == exit->site->library &&
	       (call->site.function == exit->site->function ||
		exit->site->function == GPUIO_ANY_FUNCTION);
}

/* Take the call that returns at @site with this stack pointer. */
static inline struct gpuio_call *gpuio_call_take_at(struct gpuio_caller *caller,
						    const struct gpuio_site *site,
						    unsigned long stack)
{
	struct gpuio_exit exit = { site, stack };

	return gpuio_call_take_if(caller, gpuio_call_returns_at, &exit);
}

/* The same, from whichever thread of the current process has it. Needs RCU. */
struct gpuio_call *gpuio_call_take_strayed(const struct gpuio_site *site, unsigned long stack);

/* The thread enters a function at @stack, so its running call may not be running. */
void gpuio_caller_moves_on(struct gpuio_caller *caller, unsigned long stack, bool transfer);

#endif /* GPUIO_CALLER_H */
