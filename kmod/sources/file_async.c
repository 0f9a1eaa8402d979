// SPDX-License-Identifier: GPL-2.0
/* An op is filed under its kiocb, with the file in op->object and the program's tag in op->tag. */
#include <linux/aio_abi.h>
#include <linux/uio.h>
#include <trace/events/io_uring.h>

#include "acct/pending.h"
#include "base/tracepoint.h"
#include "sources/file_async.h"
#include "sources/returns.h"

/* After its process has ended, an op whose result was not seen is given up. */
#define PATIENCE_NS	(2 * NSEC_PER_SEC)

static unsigned long id_of(const struct kiocb *kiocb)
{
	return gpuio_pending_id(GPUIO_ACCT_SOURCE_FILE, kiocb);
}

/* Of a vector the first part stands for all. */
static void begin(struct gpuio_thread *thread, const struct kiocb *kiocb,
		  struct gpuio_transfer *transfer, u64 address, bool vectored, u64 tag)
{
	struct iovec first = {};
	struct gpuio_op *op;

	/* It would have no owner. */
	if (current->flags & PF_EXITING)
		return;
	if (vectored) {
		if (!transfer->size ||
		    copy_from_user_nofault(&first, u64_to_user_ptr(address), sizeof(first)))
			first = (struct iovec){};
		address = (unsigned long)first.iov_base;
		transfer->size = first.iov_len;
	}
	/* A worker has no stack in the program. */
	op = gpuio_file_op_begin(thread, transfer, address, !(current->flags & PF_IO_WORKER));
	if (!op)
		return;
	op->object = transfer->file;
	op->tag = tag;
	op->error = 0;
	thread->io.doubtful_id = id_of(kiocb);
	gpuio_pending_add(id_of(kiocb), op);
}

/* An op that is not the request's was left by an earlier one at that address. */
static void end(const struct kiocb *kiocb, long result, const u64 *tag)
{
	struct gpuio_op *op = gpuio_pending_take(id_of(kiocb));
	struct gpuio_thread *thread;

	if (!op)
		return;
	if (op->object != kiocb->ki_filp || (tag && op->tag != *tag)) {
		gpuio_op_abandon(op, GPUIO_ACCT_CAUSE_LOST);
		return;
	}
	thread = op->account->thread;
	if (!in_task() || READ_ONCE(thread->task) != current) {
		thread = NULL;
	} else {
		/* Requests that overlap share the thread's read_bytes, which counts once. */
		op->moved = max(op->moved, thread->io.read_bytes_spent);
		if (op->left != GPUIO_NOT_CACHED)
			thread->io.read_bytes_spent = gpuio_own_read_bytes();
	}
	gpuio_file_op_end(op, result, kiocb->ki_filp->f_mapping, thread);
}

static u64 tag_of(const struct iocb *iocb)
{
	return iocb->aio_data ^ iocb->aio_buf ^ hash_64(iocb->aio_offset + iocb->aio_fildes, 64);
}

static void begin_aio(struct gpuio_regs *regs, bool write)
{
	const struct kiocb *kiocb = (void *)gpuio_argument(regs, 0);
	const struct iocb *iocb = (void *)gpuio_argument(regs, 1);
	struct gpuio_thread *thread = gpuio_hooked_thread(kiocb->ki_filp);
	struct gpuio_transfer transfer = { kiocb->ki_filp, iocb->aio_offset, iocb->aio_nbytes,
					   write };

	if (!thread)
		return;
	begin(thread, kiocb, &transfer, iocb->aio_buf,
	      iocb->aio_lio_opcode == IOCB_CMD_PREADV || iocb->aio_lio_opcode == IOCB_CMD_PWRITEV,
	      tag_of(iocb));
	thread->io.aio = id_of(kiocb);
	gpuio_await_return(thread, GPUIO_ACCT_SOURCE_FILE);
}

void gpuio_hit_aio_read(struct gpuio_regs *regs)
{
	begin_aio(regs, false);
}

void gpuio_hit_aio_write(struct gpuio_regs *regs)
{
	begin_aio(regs, true);
}

void gpuio_hit_aio_complete(struct gpuio_regs *regs)
{
	const struct kiocb *kiocb = (void *)gpuio_argument(regs, 0);

	if (gpuio_pending_possible(id_of(kiocb)))
		end(kiocb, gpuio_argument(regs, 1), NULL);
}

static bool is_refused(const struct gpuio_op *op, const void *tag)
{
	return op->tag == *(const u64 *)tag && READ_ONCE(op->account->thread->task) == current;
}

/* io_submit() stops at the first request that it refuses, and that one never completes. */
void gpuio_aio_submitted(struct gpuio_thread *thread, struct pt_regs *regs, long result)
{
	struct iocb __user * __user *all = (void __user *)regs_get_kernel_argument(regs, 2);
	unsigned long id = xchg(&thread->io.aio, 0);
	struct iocb __user *refused;
	struct gpuio_op *op;
	struct iocb iocb;
	u64 tag;

	if (!id || result == regs_get_kernel_argument(regs, 1) ||
	    copy_from_user_nofault(&refused, all + max(result, 0L), sizeof(refused)) ||
	    copy_from_user_nofault(&iocb, refused, sizeof(iocb)))
		return;
	tag = tag_of(&iocb);
	op = gpuio_pending_take_if(id, is_refused, &tag);
	/* After others that it took, the program learns no errno until it tries again. */
	if (op)
		gpuio_file_op_end(op, min(result, 0L), NULL, NULL);
}

#ifdef GPUIO_URING_COMPLETE_ARGS

/* The start of io_uring's struct io_rw, with which its struct io_kiocb begins. */
struct uring_rw {
	struct kiocb kiocb;
	u64 address;
	u32 size;
};

static bool is_retry(const struct gpuio_op *op, const void *arg)
{
	const struct io_kiocb *request = arg;

	return op->object == request->file && op->tag == request->cqe.user_data;
}

/* A request is issued again if it would have blocked, by a worker or when it can go on. */
void gpuio_hit_uring_issue(struct gpuio_regs *regs)
{
	const struct io_kiocb *request = (void *)gpuio_argument(regs, 0);
	const struct uring_rw *rw = (const void *)request;
	struct gpuio_thread *thread = gpuio_hooked_thread(request->file);
	struct gpuio_transfer transfer = {
		request->file, rw->kiocb.ki_pos, rw->size,
		(u32)gpuio_argument(regs, 1) == (__force u32)FMODE_WRITE,
	};
	struct gpuio_op *op;

	if (!thread)
		return;
	op = gpuio_pending_take_if(id_of(&rw->kiocb), is_retry, request);
	if (op) {
		/* Nothing completes it while it is being issued. */
		gpuio_pending_add(op->id, op);
		return;
	}
	if (transfer.offset == U64_MAX)
		transfer.offset = READ_ONCE(request->file->f_pos);
	begin(thread, &rw->kiocb, &transfer, rw->address,
	      request->opcode != IORING_OP_READ && request->opcode != IORING_OP_WRITE &&
	      request->opcode != IORING_OP_READ_FIXED && request->opcode != IORING_OP_WRITE_FIXED,
	      request->cqe.user_data);
	/* Its success will be told to nobody. */
	op = request->flags & REQ_F_CQE_SKIP ? gpuio_pending_take(id_of(&rw->kiocb)) : NULL;
	if (op)
		gpuio_op_abandon(op, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
}

static void on_uring_complete(void *data, GPUIO_URING_COMPLETE_ARGS)
{
	const struct io_kiocb *done = request;

	if (likely(!gpuio_pending_possible(id_of(request))) || !done)
		return;
	rcu_read_lock_sched();
	end(request, done->cqe.res, &done->cqe.user_data);
	rcu_read_unlock_sched();
}

/* The result that found the ring full does not say which request it is of. */
static void on_uring_overflow(void *data, void *ring, unsigned long long user_data, s32 result,
			      u32 flags, void *entry)
{
	struct gpuio_thread *thread = in_task() ? gpuio_own_thread() : NULL;

	if (thread && READ_ONCE(thread->bypassed))
		gpuio_task_mark(current, GPUIO_BYPASS, GPUIO_ACCT_CAUSE_LOST);
}

static struct gpuio_tracepoint tracepoints[] = {
#ifdef CONFIG_IO_URING
	GPUIO_TRACEPOINT(io_uring_complete, on_uring_complete),
	GPUIO_TRACEPOINT(io_uring_cqe_overflow, on_uring_overflow),
#endif
	{}
};

#else

/* Its request begins with the file, which the last of these kernels have not looked up yet. */
void gpuio_hit_uring_issue(struct gpuio_regs *regs)
{
	struct file *file = *(struct file **)gpuio_argument(regs, 0);
	struct gpuio_thread *thread = file ? gpuio_hooked_thread(file) : gpuio_own_thread();

	if (!thread)
		return;
	if (!(current->flags & (PF_KTHREAD | PF_IO_WORKER)) &&
	    gpuio_role_has_library(&thread->process->role) && gpuio_issuer(thread))
		gpuio_task_mark(current, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	else if (!file || gpuio_open_file(thread, file, GPUIO_NAME_NEVER)->is_data)
		gpuio_task_mark(current, GPUIO_BYPASS, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
}

static struct gpuio_tracepoint tracepoints[] = { {} };

#endif

static bool is_orphan(const struct gpuio_op *op)
{
	const struct gpuio_process *process = op->account->thread->process;

	/* Pairs with gpuio_process_end(). */
	return smp_load_acquire(&process->ended) &&
	       process->last.end_time + PATIENCE_NS < gpuio_now();
}

static void drop_orphans(struct work_struct *work)
{
	if (!list_empty_careful(&gpuio_ended_processes))
		gpuio_pending_abandon(GPUIO_ACCT_SOURCE_FILE, GPUIO_ACCT_CAUSE_LOST, is_orphan);
	queue_delayed_work(system_power_efficient_wq, to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(orphans_work, drop_orphans);

int gpuio_async_start(void)
{
	queue_delayed_work(system_power_efficient_wq, &orphans_work, HZ);
	return gpuio_tracepoints_attach(tracepoints);
}

void gpuio_async_stop(void)
{
	gpuio_tracepoints_detach(tracepoints);
	cancel_delayed_work_sync(&orphans_work);
	gpuio_pending_abandon(GPUIO_ACCT_SOURCE_FILE, GPUIO_ACCT_CAUSE_SOURCE_OFF, NULL);
}
