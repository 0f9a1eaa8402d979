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

static void find_storage(struct gpuio_program *program, struct gpuio_request *request,
			 struct gpuio_storage *storage)
{
	struct gpuio_refusal *refusal = &request->credit.refusal, others;
	struct gpuio_registration handle;

	if (gpuio_registration_find(&program->process->registrations, GPUIO_REG_HANDLE,
				    request->handle, &handle))
		*storage = handle.storage;
	else
		*storage = (struct gpuio_storage){};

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

static enum gpuio_acct_reason reason_for(const struct gpuio_request *request, unsigned int gpu,
					 const struct gpuio_storage *storage)
{
	return gpuio_reason(&(struct gpuio_fallback){
		.storage = storage,
		.address = request->address,
		.offset = request->offset,
		.size = request->size,
		.gpu = gpu,
		.hipfile = request->api == GPUIO_ACCT_API_HIPFILE,
		.host_buffer = request->location == GPUIO_HOST_MEMORY,
		.refused = request->credit.refusal.error,
		.buffered = request->credit.buffered,
	});
}

/* Return: whether it went on the fallback. */
static bool count_remainder(struct gpuio_program *program, struct gpuio_request *request,
			    u64 bytes, u64 remainder, unsigned int error)
{
	struct gpuio_key route = request->op->row->key;
	struct gpuio_storage storage;
	bool seen;

	find_storage(program, request, &storage);
	/* The error is the fastpath's, or the library refused before it chose a path. */
	if (error && (request->credit.refusal.error || error == GPUIO_ERRNO_OTHER)) {
		gpuio_op_end(request->op, 0, error);
		return false;
	}

	seen = fastpath_was_seen(program, request, &storage);
	if (unlikely(!is_believable(program, request, remainder, !seen))) {
		/* No I/O is missing from the totals that others read, so they get no gap. */
		gpuio_gaps_mark(&program->process->gaps, GPUIO_ACCT_PATH_FALLBACK,
				GPUIO_ACCT_CAUSE_IMPLAUSIBLE, gpuio_now());
		gpuio_op_end(request->op, bytes - remainder, 0);
		return false;
	}

	route.kind = GPUIO_ROW_ROUTE;
	route.path = seen ? GPUIO_ACCT_PATH_FALLBACK : GPUIO_ACCT_PATH_UNCLASSIFIED;
	route.device = storage.device;
	route.filesystem = storage.filesystem;
	if (seen) {
		route.reason = reason_for(request, route.gpu, &storage);
		if (route.reason == GPUIO_ACCT_REASON_REFUSED)
			route.error = request->credit.refusal.error;
	} else if (storage.user_space) {
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	}
	gpuio_op_end_twice(request->op, bytes, error, route, remainder);
	return !error && seen;
}

bool gpuio_request_end(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
		       unsigned int error)
{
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
	if (remainder || error)
		return count_remainder(program, request, bytes, remainder, error);
	gpuio_op_end(request->op, bytes, 0);
	return false;
}
