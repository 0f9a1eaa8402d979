// SPDX-License-Identifier: GPL-2.0

#include "base/kprobes.h"
#include "library/buffer.h"
#include "library/evidence.h"
#include "library/reason.h"
#include "library/request.h"

bool gpuio_request_begin(struct gpuio_program *program, struct gpuio_request *request,
			 enum gpuio_acct_path path)
{
	struct gpuio_key key;

	request->size = min(request->size, GPUIO_MAX_REQUEST_SIZE);
	request->location = gpuio_buffer_locate(program, request->address);
	request->strayed = false;
	request->own_io = path == GPUIO_ACCT_PATH_CALL ? gpuio_own_io(request->direction) : U64_MAX;

	key = gpuio_op_key(GPUIO_ROW_STATS, path, GPUIO_ACCT_SOURCE_LIBRARY, request->direction,
			   gpuio_buffer_gpu(request->location));
	request->op = gpuio_op_begin(key, request->size,
				     gpuio_unaligned(request->size | request->offset |
						     request->address));
	if (likely(request->op))
		gpuio_claimant_open(&program->unclaimed, &request->claimant, request->direction);
	return request->op;
}

void gpuio_request_cancel(struct gpuio_program *program, struct gpuio_request *request)
{
	gpuio_claimant_close(&program->unclaimed, &request->claimant);
	gpuio_op_cancel(request->op);
}

void gpuio_request_abandon(struct gpuio_program *program, struct gpuio_request *request,
			   enum gpuio_acct_cause cause)
{
	gpuio_claimant_close(&program->unclaimed, &request->claimant);
	if (cause == GPUIO_ACCT_CAUSE_INTERRUPTED && request->op->doubt)
		cause = gpuio_doubt_cause(request->op->doubt);
	gpuio_op_abandon(request->op, cause);
}

/* Whether any fastpath transfer for the request would have been seen, and credited. */
static bool fastpath_was_seen(struct gpuio_program *program, const struct gpuio_request *request,
			      const struct gpuio_storage *storage)
{
	unsigned long blinding = BIT(GPUIO_ACCT_CAUSE_LOST) | BIT(GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	u64 start = request->op->flight.start;

	gpuio_kprobes_count_missed_transfers();
	return gpuio_fastpath_seen_since(start) && !storage->user_space &&
	       !(READ_ONCE(program->process->gaps.causes[GPUIO_ACCT_PATH_FASTPATH]) & blinding) &&
	       !(request->strayed && READ_ONCE(program->used_fastpath)) &&
	       gpuio_inherited(current).deferred_at < start;
}

/* Needs RCU, for as long as the handle's file is used. */
static void find_handle(struct gpuio_program *program, const struct gpuio_request *request,
			struct gpuio_registration *handle)
{
	if (unlikely(!gpuio_registration_find(&program->process->registrations, GPUIO_REG_HANDLE,
					      request->handle, handle)))
		*handle = (struct gpuio_registration){};
	if (unlikely(!handle->file) && program->files)
		handle->file = program->files->rest;
}

static void find_refusal(struct gpuio_program *program, struct gpuio_request *request,
			 struct gpuio_storage *storage)
{
	struct gpuio_refusal *refusal = &request->credit.refusal, others;

	if (unlikely(gpuio_unclaimed_refused_since(&program->unclaimed,
						   request->op->flight.start)) && !refusal->error) {
		others = gpuio_unclaimed_refusal(&program->unclaimed);
		if (others.device == storage->device)
			*refusal = others;
	}
	if (refusal->error && !storage->device)
		storage->device = refusal->device;
}

/* Return: what is left of @wanted. */
static u64 claim_from_others(struct gpuio_program *program, struct gpuio_request *request,
			     u64 wanted)
{
	struct gpuio_unclaimed *unclaimed = &program->unclaimed;
	struct gpuio_claim claim;

	if (!wanted ||
	    atomic64_read(&unclaimed->moved[request->direction]) == request->claimant.mark)
		return wanted;
	claim = gpuio_unclaimed_claim(unclaimed, &request->claimant, wanted);
	if (claim.contested || (claim.bytes && request->location == GPUIO_HOST_MEMORY))
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OVERLAP);
	return wanted - claim.bytes;
}

static bool is_believable(struct gpuio_program *program, const struct gpuio_request *request,
			  u64 bytes, bool unclassified)
{
	u64 own_io = gpuio_own_io(request->direction);

	if (likely(own_io >= request->own_io && own_io - request->own_io >= bytes))
		return true;
	return !bytes || gpuio_believe(&(struct gpuio_testimony){
		.bytes = bytes,
		.start = request->op->flight.start,
		.direction = request->direction,
		.traceless = unclassified || request->credit.buffered,
		.payer = program->payer,
		.believed = &program->believed[request->direction],
	});
}

/**
 * struct outcome - What came of a request.
 * @handle: Its file's.
 * @bytes: What it returned.
 * @remainder: What no fastpath moved of that.
 * @error: Or its positive errno.
 * @count: For the file, with what all of its counts have in common.
 */
struct outcome {
	struct gpuio_registration handle;
	u64 bytes;
	u64 remainder;
	unsigned int error;
	struct gpuio_file_count count;
};

static enum gpuio_acct_reason reason_for(const struct gpuio_program *program,
					 const struct gpuio_request *request,
					 const struct outcome *outcome)
{
	const struct gpuio_file *file = outcome->handle.file;
	const struct gpuio_setup *setup = program->setup;

	return gpuio_reason(&(struct gpuio_fallback){
		.storage = &outcome->handle.storage,
		.address = request->address,
		.offset = request->offset,
		.size = request->size,
		.gpu = request->op->row->key.gpu,
		.setup = setup ? READ_ONCE(setup->flags) : 0,
		.hipfile = request->api == GPUIO_ACCT_API_HIPFILE,
		.write = request->direction,
		.host_buffer = request->location == GPUIO_HOST_MEMORY,
		.refused = request->credit.refusal.error,
		.buffered = request->credit.buffered,
		.forced = setup && setup->forced & BIT(request->api),
		.program_was_fast = READ_ONCE(program->used_fastpath),
		.file_was_fast = outcome->remainder < outcome->bytes ||
				 (file && READ_ONCE(file->tallies[GPUIO_TALLY_FAST_BYTES])),
	});
}

static __always_inline struct gpuio_key route_on(const struct gpuio_request *request,
						 const struct outcome *outcome,
						 enum gpuio_acct_path path)
{
	return gpuio_route(path, GPUIO_ACCT_SOURCE_LIBRARY, request->direction,
			   request->op->row->key.gpu, &outcome->handle.storage);
}

static __always_inline void count_for_file(struct gpuio_program *program, struct outcome *outcome,
					   struct gpuio_key route, u64 bytes, unsigned int error)
{
	if (unlikely(!outcome->handle.file))
		return;
	outcome->count.key = route;
	outcome->count.bytes = bytes;
	outcome->count.failed = error;
	if (unlikely(error))
		outcome->count.key.error = min_t(unsigned int, error, GPUIO_ERRNO_OTHER);
	gpuio_file_count(program->files, outcome->handle.file, &outcome->count);
}

/* Return: whether it went on the fallback. */
static bool count_remainder(struct gpuio_program *program, struct gpuio_request *request,
			    struct outcome *outcome)
{
	struct gpuio_storage *storage = &outcome->handle.storage;
	unsigned int error = outcome->error, refusal;
	struct gpuio_key route;
	bool seen;

	find_refusal(program, request, storage);
	refusal = request->credit.refusal.error;
	if (refusal)
		count_for_file(program, outcome, route_on(request, outcome, GPUIO_ACCT_PATH_FASTPATH),
			       0, refusal);
	/* The error is the fastpath's, or the library refused before it chose a path. */
	if (error && (refusal || error == GPUIO_ERRNO_OTHER)) {
		if (!refusal)
			count_for_file(program, outcome,
				       route_on(request, outcome, GPUIO_ACCT_PATH_CALL), 0, error);
		gpuio_op_end(request->op, 0, error);
		return false;
	}

	seen = fastpath_was_seen(program, request, storage);
	if (unlikely(!is_believable(program, request, outcome->remainder, !seen))) {
		/* No I/O is missing from the totals that others read, so they get no gap. */
		gpuio_gaps_mark(&program->process->gaps, GPUIO_ACCT_PATH_FALLBACK,
				GPUIO_ACCT_CAUSE_IMPLAUSIBLE, gpuio_now());
		gpuio_op_end(request->op, outcome->bytes - outcome->remainder, 0);
		return false;
	}

	route = route_on(request, outcome,
			 seen ? GPUIO_ACCT_PATH_FALLBACK : GPUIO_ACCT_PATH_UNCLASSIFIED);
	if (seen) {
		route.reason = reason_for(program, request, outcome);
		if (route.reason == GPUIO_ACCT_REASON_REFUSED)
			route.error = refusal;
	} else if (storage->user_space) {
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	}
	count_for_file(program, outcome, route, outcome->remainder, error);
	gpuio_op_end_twice(request->op, outcome->bytes, error, route, outcome->remainder);
	return !error && seen;
}

bool gpuio_request_end(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
		       unsigned int error)
{
	struct outcome outcome;
	bool fell_back = false;
	u64 remainder;

	if (unlikely(request->op->doubt))
		gpuio_op_set_doubt(request->op, GPUIO_DOUBT_NONE);
	if (unlikely(bytes > request->size)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		bytes = request->size;
	}
	if (request->location == GPUIO_GPU_UNKNOWN)
		gpuio_op_set_gpu(request->op, request->credit.gpu);

	/* A fastpath may move more than was asked, as for an unaligned or short read. */
	remainder = bytes - min_t(u64, bytes, atomic64_read(&request->credit.fast));
	remainder = claim_from_others(program, request, remainder);
	gpuio_claimant_close(&program->unclaimed, &request->claimant);

	outcome.bytes = bytes;
	outcome.remainder = remainder;
	outcome.error = error;
	outcome.count.start = request->op->flight.start;
	outcome.count.end = gpuio_now();
	outcome.count.unaligned = request->op->unaligned;
	outcome.count.setup = program->setup;

	rcu_read_lock();
	find_handle(program, request, &outcome.handle);
	if (remainder < bytes)
		count_for_file(program, &outcome, route_on(request, &outcome, GPUIO_ACCT_PATH_FASTPATH),
			       bytes - remainder, 0);
	if (remainder || error)
		fell_back = count_remainder(program, request, &outcome);
	else
		gpuio_op_end(request->op, bytes, 0);
	rcu_read_unlock();
	return fell_back;
}
