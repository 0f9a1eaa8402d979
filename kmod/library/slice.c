// SPDX-License-Identifier: GPL-2.0

#include "library/buffer.h"
#include "library/evidence.h"
#include "library/outcome.h"
#include "library/slice.h"
#include "library/stream.h"

enum gpuio_slice_use gpuio_slice_use(bool hit)
{
	struct gpuio_program *program;
	struct gpuio_process *process;
	int hits = 0;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(current));
	program = process ? READ_ONCE(process->library) : NULL;
	if (program) {
		hits = atomic_read(&program->idle_hits);
		/* One that is lost to a race only delays the end. */
		if (hit && hits >= 0 && hits < GPUIO_MAX_IDLE_HITS)
			atomic_cmpxchg(&program->idle_hits, hits, hits + 1);
	}
	rcu_read_unlock();
	return hits < 0 ? GPUIO_SLICES_NEEDED :
	       hits < GPUIO_MAX_IDLE_HITS ? GPUIO_SLICES_NOT_YET : GPUIO_SLICES_NEVER;
}

static struct gpuio_transfer transfer_of(const struct gpuio_call *call)
{
	return (struct gpuio_transfer){
		.fd = call->args[0],
		.write = call->site.function == GPUIO_ACCT_FUNCTION_PWRITE,
		.offset = call->args[3],
		.size = min_t(u64, call->args[2], MAX_RW_COUNT),
	};
}

void gpuio_slice_enter(struct gpuio_caller *caller, struct gpuio_call *call)
{
	struct gpuio_transfer transfer = transfer_of(call);

	call->start = gpuio_now();
	call->own_io = gpuio_own_io(transfer.write);
	WRITE_ONCE(caller->slice_was_fast, false);
	WRITE_ONCE(caller->serves_stream,
		   !READ_ONCE(caller->thread->call) &&
		   gpuio_stream_awaits(call->program, &transfer));
}

static enum gpuio_acct_path path_of(const struct gpuio_caller *caller,
				    const struct gpuio_transfer *transfer)
{
	if (transfer->copy)
		return GPUIO_ACCT_PATH_FALLBACK;
	return READ_ONCE(caller->slice_was_fast) ? GPUIO_ACCT_PATH_FASTPATH :
						   GPUIO_ACCT_PATH_UNCLASSIFIED;
}

/* Return: false if it may be a stream's, and cannot be counted. */
static bool serve(struct gpuio_caller *caller, struct gpuio_call *call,
		  struct gpuio_transfer *transfer, long result)
{
	struct gpuio_program *program = call->program;
	struct gpuio_request asked;

	/* A copy may follow. */
	if (result < 0 && !transfer->copy)
		return true;
	transfer->last = result <= 0;
	if (result > 0)
		transfer->size = result;

	/* A copy for nobody is one that makes good a stream's failed transfer. */
	if (!gpuio_stream_serve(program, transfer, &asked))
		return result <= 0 || !READ_ONCE(program->streams.any_served) ||
		       gpuio_unclaimed_has_claimants(&program->unclaimed, transfer->write);

	asked.own_io = call->own_io;
	if (result)
		gpuio_request_count_part(program, &asked, &(struct gpuio_part){
			.path = path_of(caller, transfer),
			.start = call->start,
			.bytes = max(result, 0L),
			.error = result < 0 ? GPUIO_ERRNO_UNKNOWN : 0,
			.unaligned = gpuio_unaligned(call->args[2] | call->args[3]),
		});
	return true;
}

void gpuio_slice_leave(struct gpuio_caller *caller, struct gpuio_call *call, long result)
{
	struct gpuio_transfer transfer = transfer_of(call);

	WRITE_ONCE(caller->serves_stream, false);
	/* The system call has faulted the buffer in. */
	transfer.copy = gpuio_buffer_locate(call->program, call->args[1]) == GPUIO_HOST_MEMORY;
	result = min_t(long, result, transfer.size);

	if (READ_ONCE(caller->thread->call)) {
		if (transfer.copy && result > 0 && caller->direction == transfer.write)
			caller->credit.copied += result;
		return;
	}
	rcu_read_lock();
	if (!serve(caller, call, &transfer, result))
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
	rcu_read_unlock();
}
