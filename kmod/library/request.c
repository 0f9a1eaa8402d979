// SPDX-License-Identifier: GPL-2.0

#include "base/memory.h"
#include "library/buffer.h"
#include "library/handle.h"
#include "library/request.h"

/* Faster than a server's memory serves one user. Any user can write a library that says more. */
#define BYTES_PER_NS	256

/* By payer: until when its unclassified bytes would have kept such memory busy. */
static atomic64_t busy_until[GPUIO_NR_PAYERS];

/* Needs RCU, for as long as the result and its file are used. It is all zeros if unknown. */
static const struct gpuio_registration *handle_of(struct gpuio_program *program,
						  struct gpuio_request *request)
{
	static const struct gpuio_registration unknown;

	return gpuio_registration_recall(&program->process->registrations, GPUIO_REG_HANDLE,
					 request->handle, &request->handle_hint) ?: &unknown;
}

static void add_order(struct gpuio_program *program, struct gpuio_request *request, bool is_call)
{
	const struct gpuio_registration *handle;
	struct gpuio_order *order = &request->order;

	rcu_read_lock();
	handle = handle_of(program, request);
	order->asked = (struct gpuio_asked){
		{
			{ handle->inode, handle->device, request->direction },
			request->offset, request->size,
		},
		request->address, request->location, request->api, request->unnamed,
	};
	rcu_read_unlock();
	order->task = is_call ? current : NULL;
	order->of_stream = false;
	request->seen = gpuio_program_seen(program, order->asked.range.target.inode);
	request->ordered = true;
	spin_lock(&program->lock);
	gpuio_order_add(&program->orders, order);
	spin_unlock(&program->lock);
}

void gpuio_request_withdraw(struct gpuio_program *program, struct gpuio_request *request)
{
	if (!request->ordered)
		return;
	spin_lock(&program->lock);
	gpuio_order_del(&program->orders, &request->order);
	spin_unlock(&program->lock);
	request->ordered = false;
}

static bool begin(struct gpuio_program *program, struct gpuio_request *request,
		  struct gpuio_thread *thread, enum gpuio_acct_path path)
{
	bool write = request->direction;
	struct gpuio_key key = gpuio_op_key(GPUIO_ROW_STATS, path, GPUIO_ACCT_SOURCE_LIBRARY, write,
					    gpuio_buffer_gpu(request->location));

	request->size = min(request->size, GPUIO_MAX_REQUEST_SIZE);
	request->op = gpuio_thread_begin(thread, key, path, write, request->size,
					 gpuio_unaligned(request->size | request->offset |
							 request->address));
	if (unlikely(!request->op))
		return false;
	if (path == GPUIO_ACCT_PATH_CALL)
		WRITE_ONCE(thread->attempt.gpu, GPUIO_GPU_UNKNOWN);
	add_order(program, request, path == GPUIO_ACCT_PATH_CALL);
	return true;
}

bool gpuio_request_begin_call(struct gpuio_program *program, struct gpuio_request *request,
			      struct gpuio_thread *thread)
{
	return begin(program, request, thread, GPUIO_ACCT_PATH_CALL);
}

bool gpuio_request_begin_entry(struct gpuio_program *program, struct gpuio_request *request)
{
	return begin(program, request, gpuio_own_thread(), GPUIO_ACCT_PATH_BATCH);
}

/* One user's requests may overlap by up to a second's worth. */
static bool user_had_the_time(unsigned int payer, s64 needed, s64 now)
{
	atomic64_t *busy = &busy_until[payer];
	s64 until = atomic64_read(busy);

	do {
		if (until > now)
			return false;
	} while (!atomic64_try_cmpxchg(busy, &until,
				       max_t(s64, until, now - NSEC_PER_SEC) + needed));
	return true;
}

static bool is_plausible(struct gpuio_program *program, const struct gpuio_request *request,
			 u64 bytes, bool seen)
{
	u64 now = gpuio_now(), needed = bytes / BYTES_PER_NS;

	if (likely(request->op->flight.start + needed <= now) &&
	    (seen || user_had_the_time(program->payer, needed, now)))
		return true;
	/* No I/O is missing from the totals that others read, so they get no gap. */
	gpuio_gaps_mark(&program->process->gaps, GPUIO_CALLS, GPUIO_ACCT_CAUSE_IMPLAUSIBLE, now);
	return false;
}

/* It has failed, or its bytes went where the kernel saw nothing of them, as by RDMA. */
static noinline void count_result(struct gpuio_program *program, struct gpuio_request *request,
				  u64 bytes, unsigned int error)
{
	const struct gpuio_op *op = request->op;
	struct gpuio_result result = {
		.start = op->flight.start, .bytes = bytes, .error = error,
		.unaligned = op->unaligned,
	};
	const struct gpuio_registration *handle;
	struct gpuio_key route;

	gpuio_setup_note_drivers(READ_ONCE(program->process->setup));
	rcu_read_lock();
	handle = handle_of(program, request);
	route = gpuio_route(error ? GPUIO_ACCT_PATH_CALL : GPUIO_ACCT_PATH_UNCLASSIFIED,
			    GPUIO_ACCT_SOURCE_LIBRARY, request->direction, op->row->key.gpu,
			    &(struct gpuio_storage){ handle->device, handle->filesystem });
	route.error = error;
	result.end = gpuio_now();
	gpuio_handle_count(program->process, handle->file, route, &result);
	rcu_read_unlock();
	if (error)
		return;
	gpuio_op_count(route, NULL, 0, &result);
	gpuio_task_mark(current, GPUIO_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
}

bool gpuio_request_end(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
		       unsigned int error)
{
	struct gpuio_order *order = &request->order;
	bool seen = gpuio_program_seen(program, order->asked.range.target.inode) != request->seen;
	struct gpuio_op *op = request->op;

	if (unlikely(op->doubt))
		gpuio_op_set_doubt(op, GPUIO_DOUBT_NONE);
	if (unlikely(bytes > request->size)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		bytes = request->size;
	}
	gpuio_request_withdraw(program, request);
	if (request->location == GPUIO_GPU_UNKNOWN && !request->scattered && order->task)
		gpuio_op_set_gpu(op, READ_ONCE(op->account->thread->attempt.gpu));

	if (!is_plausible(program, request, bytes, seen))
		bytes = 0;
	if (unlikely(error || (bytes && !seen)))
		count_result(program, request, bytes, error);
	gpuio_op_end(op, bytes, error);
	return order->copied && !error;
}

void gpuio_request_cancel(struct gpuio_program *program, struct gpuio_request *request)
{
	gpuio_request_withdraw(program, request);
	gpuio_op_cancel(request->op);
}

void gpuio_request_abandon(struct gpuio_program *program, struct gpuio_request *request,
			   enum gpuio_acct_cause cause)
{
	gpuio_request_withdraw(program, request);
	if (cause == GPUIO_ACCT_CAUSE_INTERRUPTED && request->op->doubt)
		cause = gpuio_doubt_cause(request->op->doubt);
	gpuio_op_abandon(request->op, cause);
}

void gpuio_request_cut_short(struct gpuio_program *program, struct gpuio_request *request)
{
	/* One that was in doubt had been left before. */
	if (request->op->doubt) {
		gpuio_request_abandon(program, request, GPUIO_ACCT_CAUSE_INTERRUPTED);
		return;
	}
	gpuio_request_withdraw(program, request);
	gpuio_op_cut_short(request->op);
}
