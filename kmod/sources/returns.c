// SPDX-License-Identifier: GPL-2.0
#include <trace/events/syscalls.h>

#include "base/tracepoint.h"
#include "sources/returns.h"

/* No thread waits for this source, so it stands for none. */
static_assert(GPUIO_ACCT_SOURCE_P2PDMA == 0);

static const struct gpuio_returns *handlers[GPUIO_NR_SOURCES] __read_mostly;
static unsigned int nr_handlers;

static noinline notrace void leave_call(struct pt_regs *regs, long result)
{
	const struct gpuio_returns *handler;
	struct gpuio_thread *thread;

	rcu_read_lock_sched_notrace();
	thread = gpuio_thread_find(current);
	if (thread && thread->awaited_by) {
		handler = READ_ONCE(*(handlers + thread->awaited_by));
		thread->awaited_by = 0;
		if (likely(handler))
			handler->returned(thread, regs, result);
	}
	rcu_read_unlock_sched_notrace();
}

static notrace void on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	if (unlikely(gpuio_current_may_have_thread()))
		leave_call(regs, result);
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(sys_exit, on_sys_exit),
	{}
};

int gpuio_returns_start(enum gpuio_acct_source source, const struct gpuio_returns *returns)
{
	int err = nr_handlers ? 0 : gpuio_tracepoints_attach(tracepoints);

	if (!err) {
		WRITE_ONCE(handlers[source], returns);
		nr_handlers++;
	}
	return err;
}

static void abandon_all(const struct gpuio_returns *returns)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	mutex_lock(&gpuio_reaper_lock);
	gpuio_for_each(process, &gpuio_processes, all) {
		gpuio_for_each(thread, &process->threads, in_process)
			returns->abandon(thread);
		cond_resched();
	}
	mutex_unlock(&gpuio_reaper_lock);
}

void gpuio_returns_stop(enum gpuio_acct_source source)
{
	const struct gpuio_returns *returns = handlers[source];

	if (!returns)
		return;
	WRITE_ONCE(handlers[source], NULL);
	if (--nr_handlers)
		synchronize_rcu();
	else
		gpuio_tracepoints_detach(tracepoints);
	abandon_all(returns);
}
