// SPDX-License-Identifier: GPL-2.0

#include <linux/mm_types.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "base/memory.h"
#include "library/evidence.h"

/* Bounds the search. A library's own threads are among a process's first. */
#define MAX_THREADS	4096
/* Too little to spoil a total, and a process has to be forked for each. */
#define ALLOWANCE	SZ_1M
/* Faster than a server's memory serves one user. */
#define BYTES_PER_NS	256

/* By payer: until when its traceless bytes would have kept such memory busy. */
static atomic64_t busy_until[GPUIO_NR_PAYERS];

/* An upper bound: what a system call fetched from a drive is in it twice. */
static u64 moved(const struct task_io_accounting *io, bool write)
{
	u64 bytes = 0;

#ifdef CONFIG_TASK_XACCT
	/* Its thread adds to it without a lock. */
	bytes += data_race(write ? io->wchar : io->rchar);
#endif
#ifdef CONFIG_TASK_IO_ACCOUNTING
	/* Likewise. */
	bytes += data_race(write ? io->write_bytes : io->read_bytes);
#endif
	return bytes;
}

/* These two leave no trace in the counters when the page cache serves them. */
static bool uses_aio_or_io_uring(const struct task_struct *task, const struct mm_struct *mm)
{
#ifdef CONFIG_AIO
	if (rcu_access_pointer(mm->ioctx_table))
		return true;
#endif
#ifdef CONFIG_IO_URING
	/* It is not followed. */
	if (data_race(task->io_uring))
		return true;
#endif
	return false;
}

/* @member is a thread of it whose mm stays. */
static u64 moved_by_process(struct task_struct *member, bool write, bool *traceless)
{
	struct task_struct *task;
	unsigned int count = 0;
	u64 bytes = 0;

	rcu_read_lock();
	for_each_thread(member, task) {
		bytes += moved(&task->ioac, write);
		*traceless |= uses_aio_or_io_uring(task, member->mm);
		if (++count == MAX_THREADS) {
			*traceless = true;
			break;
		}
	}
	rcu_read_unlock();
	/* A thread that exits adds itself here before it leaves the list. */
	smp_rmb();
	return bytes + moved(&member->signal->ioac, write);
}

bool gpuio_most_moved(struct task_struct *task, u64 *bytes)
{
	bool traceless;

	task_lock(task);
	traceless = !IS_ENABLED(CONFIG_TASK_XACCT) || !task->mm;
	if (!traceless)
		*bytes = moved_by_process(task, false, &traceless) +
			 moved_by_process(task, true, &traceless);
	task_unlock(task);
	return !traceless;
}

/* One user's requests may overlap by up to a second's worth. */
static bool had_the_time(const struct gpuio_testimony *testimony)
{
	atomic64_t *busy = &busy_until[testimony->payer];
	s64 needed = testimony->bytes / BYTES_PER_NS, now = gpuio_now(), until;

	if (needed > now - testimony->start)
		return false;
	until = atomic64_read(busy);
	do {
		if (until > now)
			return false;
	} while (!atomic64_try_cmpxchg(busy, &until,
				       max_t(s64, until, now - NSEC_PER_SEC) + needed));
	return true;
}

bool gpuio_believe(const struct gpuio_testimony *testimony)
{
	bool traceless = testimony->traceless || !IS_ENABLED(CONFIG_TASK_XACCT);
	u64 limit = moved_by_process(current, testimony->direction, &traceless) + ALLOWANCE;

	if (atomic64_read(testimony->believed) + testimony->bytes > limit)
		return traceless && had_the_time(testimony);
	atomic64_add(testimony->bytes, testimony->believed);
	return true;
}
