// SPDX-License-Identifier: GPL-2.0
/*
 * File I/O with host memory. Entry hooks see what is asked, on any filesystem, and a read's or
 * write's result is that of its system call. They are not on rw_verify_area(), which some
 * kernels inline.
 */
#include <linux/file.h>
#include <linux/sched/task_stack.h>
#include <linux/uio.h>
#include <asm/syscall.h>

#include "sources/file_async.h"
#include "sources/file_faults.h"
#include "sources/programs.h"
#include "sources/returns.h"
#include "sources/source.h"

/* read() and readv() use the file's position. Libraries write their logs so, and nothing else. */
static bool is_positional(void)
{
	int call = syscall_get_nr(current, current_pt_regs());

	return call != __NR_read && call != __NR_write && call != __NR_readv && call != __NR_writev;
}

static __always_inline void begin(struct gpuio_thread *thread, struct gpuio_transfer *transfer,
				  unsigned long buffer, const loff_t *position)
{
	struct gpuio_op *op;

	/* A filesystem may be reading another. */
	if (unlikely(thread->io.op))
		return;
	transfer->offset = position ? *position : 0;
	op = gpuio_file_op_begin(thread, transfer, buffer, is_positional());
	if (!op)
		return;
	thread->io.op = op;
	gpuio_await_return(thread, GPUIO_ACCT_SOURCE_FILE);
	if (unlikely(!thread->open.storage.makes_bios) && !transfer->write)
		thread->io.held = get_file(transfer->file);
}

static __always_inline void begin_plain(struct gpuio_regs *regs, bool write)
{
	struct gpuio_transfer transfer = { (void *)gpuio_argument(regs, 0), 0,
					   gpuio_argument(regs, 2), write };
	struct gpuio_thread *thread = gpuio_hooked_thread(transfer.file);

	if (thread)
		begin(thread, &transfer, gpuio_argument(regs, 1), (void *)gpuio_argument(regs, 3));
}

/* Return: the address of its first byte. A vector that is not in memory yet has none. */
static unsigned long read_vector(const struct iovec __user *next, unsigned long count, u64 *size)
{
	unsigned long first = 0;
	struct iovec part;

	for (count = min_t(unsigned long, count, UIO_MAXIOV);
	     count && !copy_from_user_nofault(&part, next++, sizeof(part)); count--) {
		if (!*size)
			first = (unsigned long)part.iov_base;
		*size += min_t(u64, part.iov_len, MAX_RW_COUNT);
	}
	return first;
}

static void begin_vectored(struct gpuio_regs *regs, bool write)
{
	struct gpuio_transfer transfer = { (void *)gpuio_argument(regs, 0), .write = write };
	struct gpuio_thread *thread = gpuio_hooked_thread(transfer.file);
	unsigned long buffer;

	if (!thread)
		return;
	buffer = read_vector((void __user *)gpuio_argument(regs, 1), gpuio_argument(regs, 2),
			     &transfer.size);
	begin(thread, &transfer, buffer, (void *)gpuio_argument(regs, 3));
}

static void hit_read(struct gpuio_regs *regs)
{
	begin_plain(regs, false);
}

static void hit_write(struct gpuio_regs *regs)
{
	begin_plain(regs, true);
}

static void hit_readv(struct gpuio_regs *regs)
{
	begin_vectored(regs, false);
}

static void hit_writev(struct gpuio_regs *regs)
{
	begin_vectored(regs, true);
}

static void returned(struct gpuio_thread *thread, struct pt_regs *regs, long result)
{
	struct gpuio_op *op = thread->io.op;
	struct file *held = thread->io.held;

	if (unlikely(!op)) {
		gpuio_aio_submitted(thread, regs, result);
		return;
	}
	thread->io.op = NULL;
	if (likely(!thread->io.doubtful) || !gpuio_file_op_was_fast(thread, op, result))
		gpuio_file_op_end(op, result, held ? held->f_mapping : NULL, thread);
	if (unlikely(held)) {
		thread->io.held = NULL;
		fput(held);
	}
}

static void abandon(struct gpuio_thread *thread)
{
	if (thread->io.op)
		gpuio_op_abandon(thread->io.op, GPUIO_ACCT_CAUSE_SOURCE_OFF);
	if (thread->io.held)
		fput(thread->io.held);
	thread->io.op = NULL;
	thread->io.held = NULL;
	thread->io.aio = 0;
}

static const struct gpuio_returns returns = { returned, abandon };

/* The commonest first. */
static struct gpuio_kprobe probes[] = {
	{ "vfs_read", .hit = hit_read },
	{ GPUIO_SET_PTES, .hit = gpuio_hit_set_ptes, .optional = true },
	{ "vfs_write", .hit = hit_write },
	{ "filemap_fault", .hit = gpuio_hit_cache_fault, .optional = true },
	{ "fault_dirty_shared_page", .hit = gpuio_hit_dirty_page, .optional = true },
#ifdef CONFIG_IO_URING
	{ GPUIO_URING_ISSUE, .hit = gpuio_hit_uring_issue, .optional = true },
#endif
	{ "vfs_readv", .hit = hit_readv },
	{ "vfs_writev", .hit = hit_writev },
#ifdef GPUIO_SET_PMD
	{ GPUIO_SET_PMD, .hit = gpuio_hit_set_pmd, .optional = true },
#endif
	{}
};

/* An op's end may come in any process, so this set's callback cannot pass others over. */
static struct gpuio_kprobe aio_probes[] = {
#ifdef CONFIG_AIO
	{ "aio_complete_rw", .hit = gpuio_hit_aio_complete },
	/* Without CONFIG_COMPAT their last argument is always false. */
	{ "aio_read", .hit = gpuio_hit_aio_read, .or_clone = true },
	{ "aio_write", .hit = gpuio_hit_aio_write, .or_clone = true },
#endif
	{}
};

static notrace void on_trace(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			     struct gpuio_regs *regs)
{
	if (unlikely(gpuio_current_may_have_entry()))
		gpuio_kprobes_hit(probes, ip, regs);
}

static int placing(void)
{
	return gpuio_returns_start(GPUIO_ACCT_SOURCE_FILE, &returns);
}

static void removed(void)
{
	gpuio_returns_stop(GPUIO_ACCT_SOURCE_FILE);
}

static struct gpuio_kprobe_set set = {
	.probes = probes, .placing = placing, .removed = removed, .callback = on_trace,
};

static struct gpuio_kprobe_set aio_set = { .probes = aio_probes };

#define report(state, ...) \
	gpuio_source_report(GPUIO_ACCT_SOURCE_FILE, GPUIO_ACCT_SOURCE_STATE_##state, __VA_ARGS__)

/* Ends before beginnings, so that no op is left waiting. */
static void start(void)
{
	const struct gpuio_kprobe *lacking = gpuio_programs_follow(), *failed;
	int err = gpuio_async_start();

	if (err) {
		report(FAILED, "cannot attach to io_uring's tracepoints: %pe", ERR_PTR(err));
		return;
	}
	gpuio_kprobes_follow(&set);
	gpuio_kprobes_follow(&aio_set);
	lacking = lacking ?: set.lacking;
	failed = set.failed ?: aio_set.failed;
	gpuio_coverage_set(GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNOBSERVABLE, aio_set.failed);
	gpuio_coverage_set(GPUIO_BYPASS, GPUIO_ACCT_CAUSE_UNOBSERVABLE, failed);
	if (lacking)
		report(FAILED, "cannot probe %s: %pe", lacking->function, ERR_PTR(lacking->error));
	else if (failed)
		report(ACTIVE, "watching file I/O, but cannot probe %s", failed->function);
	else
		report(ACTIVE, "watching file I/O");
}

static void stop(void)
{
	gpuio_kprobes_unfollow(&aio_set);
	gpuio_kprobes_unfollow(&set);
	gpuio_async_stop();
	gpuio_programs_unfollow();
}

const struct gpuio_source gpuio_file_source = { start, stop };
