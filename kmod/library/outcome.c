// SPDX-License-Identifier: GPL-2.0

#include "acct/file_count.h"
#include "base/kprobes.h"
#include "library/buffer.h"
#include "library/evidence.h"
#include "library/outcome.h"
#include "library/reason.h"

/*
 * Whether any fastpath transfer for the request would have been seen, and credited.
 * @alone: system calls moved the bytes. No driver did then, even if its probes have missed.
 */
static bool fastpath_was_seen(struct gpuio_program *program, const struct gpuio_request *request,
			      const struct gpuio_storage *storage, bool alone)
{
	unsigned long blinding = BIT(GPUIO_ACCT_CAUSE_LOST) | BIT(GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	u64 start = request->op->flight.start;

	if (!alone)
		gpuio_kprobes_count_missed_transfers();
	return gpuio_fastpath_seen_since(start) && !storage->user_space &&
	       !(READ_ONCE(program->process->gaps.causes[GPUIO_ACCT_PATH_FASTPATH]) & blinding) &&
	       (!request->remote || gpuio_request_is_forced(program, request)) &&
	       !(request->strayed && READ_ONCE(program->used_fastpath)) &&
	       gpuio_inherited(current).deferred_at < start;
}

static __always_inline void take_refusal(struct gpuio_unclaimed *unclaimed,
					 struct gpuio_request *request, dev_t device)
{
	struct gpuio_refusal others;

	if (likely(!gpuio_unclaimed_refused_since(unclaimed, request->op->flight.start)) ||
	    request->credit.refusal.error)
		return;
	others = gpuio_unclaimed_refusal(unclaimed);
	if (others.device == device)
		request->credit.refusal = others;
}

static __always_inline void find_refusal(struct gpuio_program *program,
					 struct gpuio_request *request,
					 struct gpuio_storage *storage)
{
	if (request->lane)
		take_refusal(request->lane, request, storage->device);
	take_refusal(&program->unclaimed, request, storage->device);
	if (request->credit.refusal.error && !storage->device)
		storage->device = request->credit.refusal.device;
}

/* Whether its own thread's system calls cover @remainder, which no other thread moved then. */
static bool moved_it_alone(const struct gpuio_request *request, u64 remainder)
{
	u64 own_io = gpuio_own_io(request->direction);

	/* P2PDMA is a system call too. */
	return own_io >= request->own_io &&
	       own_io - request->own_io >= remainder + atomic64_read(&request->credit.fast);
}

static struct gpuio_claim claim(struct gpuio_unclaimed *unclaimed,
				const struct gpuio_claimant *claimant, u64 wanted)
{
	if (!unclaimed || !wanted ||
	    atomic64_read(&unclaimed->moved[claimant->direction]) == claimant->mark)
		return (struct gpuio_claim){};
	return gpuio_unclaimed_claim(unclaimed, claimant, wanted);
}

/* Return: what is left of @wanted. */
static noinline u64 claim_from_others(struct gpuio_program *program, struct gpuio_request *request,
				      u64 wanted)
{
	struct gpuio_claim near = claim(request->lane, &request->in_lane, wanted);
	struct gpuio_claim far = claim(&program->unclaimed, &request->claimant,
				       wanted - near.bytes);

	wanted -= near.bytes + far.bytes;
	if ((wanted && (near.contested || far.contested)) ||
	    (far.bytes && request->location == GPUIO_HOST_MEMORY))
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OVERLAP);
	return wanted;
}

/**
 * struct outcome - What came of a request.
 * @storage: Its handle's.
 * @file: Its handle's, or the rest. NULL for want of memory.
 * @bytes: What it returned.
 * @remainder: What no fastpath moved of that.
 * @alone: Its own thread's system calls cover @remainder.
 * @copied: The library was seen to copy all of @remainder.
 * @gpu: Under which it counts.
 * @error: Or its positive errno.
 * @start: When it began.
 * @end: When it ended.
 * @unaligned: As in &struct gpuio_op.
 */
struct outcome {
	struct gpuio_storage storage;
	struct gpuio_file *file;
	u64 bytes;
	u64 remainder;
	bool alone;
	bool copied;
	u8 gpu;
	unsigned int error;
	u64 start;
	u64 end;
	bool unaligned;
};

static __always_inline void take_handle(struct gpuio_program *program, struct outcome *outcome,
					const struct gpuio_registration *handle)
{
	outcome->storage = handle->storage;
	outcome->file = handle->file;
	if (unlikely(!handle->file) && program->files)
		outcome->file = program->files->rest;
}

static void find_remainder(struct gpuio_program *program, struct gpuio_request *request,
			   struct outcome *outcome)
{
	/* A fastpath may move more than was asked, as for an unaligned or short read. */
	u64 remainder = outcome->bytes -
			min_t(u64, outcome->bytes, atomic64_read(&request->credit.fast));
	u64 seen = request->credit.copied, certain = seen;

	if (unlikely(request->ordered)) {
		gpuio_request_del_order(program, request);
		seen += request->order.copied;
		if (!request->order.shared)
			certain = seen;
	}
	outcome->alone = remainder && moved_it_alone(request, remainder);
	if (!outcome->alone && remainder > certain)
		remainder = certain + claim_from_others(program, request, remainder - certain);
	outcome->copied = remainder && remainder <= seen;
	outcome->remainder = remainder;
}

static noinline bool is_believable(struct gpuio_program *program,
				   const struct gpuio_request *request, u64 start, u64 bytes,
				   bool unclassified)
{
	u64 own_io = gpuio_own_io(request->direction);
	bool believed;

	if (likely(own_io >= request->own_io && own_io - request->own_io >= bytes))
		return true;
	believed = !bytes || gpuio_believe(&(struct gpuio_testimony){
		.bytes = bytes,
		.start = start,
		.direction = request->direction,
		.traceless = unclassified || request->credit.buffered,
		.payer = program->payer,
		.believed = &program->believed[request->direction],
	});
	/* No I/O is missing from the totals that others read, so they get no gap. */
	if (!believed)
		gpuio_gaps_mark(&program->process->gaps, GPUIO_ACCT_PATH_FALLBACK,
				GPUIO_ACCT_CAUSE_IMPLAUSIBLE, gpuio_now());
	return believed;
}

static __always_inline enum gpuio_acct_reason reason_for(const struct gpuio_program *program,
							 const struct gpuio_request *request,
							 const struct outcome *outcome)
{
	const struct gpuio_file *file = outcome->file;
	const struct gpuio_setup *setup = program->setup;

	return gpuio_reason(&(struct gpuio_fallback){
		.storage = &outcome->storage,
		.address = request->address,
		.offset = request->offset,
		.size = request->size,
		.gpu = outcome->gpu,
		.setup = setup ? READ_ONCE(setup->flags) : 0,
		.hipfile = request->api == GPUIO_ACCT_API_HIPFILE,
		.write = request->direction,
		.host_buffer = request->location == GPUIO_HOST_MEMORY,
		.refused = request->credit.refusal.error,
		.buffered = request->credit.buffered,
		.forced = gpuio_request_is_forced(program, request),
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
			   outcome->gpu, &outcome->storage);
}

static noinline void count_failure(struct gpuio_program *program, struct gpuio_file *file,
				   struct gpuio_key route, u64 start, u64 end, unsigned int error)
{
	route.error = min_t(unsigned int, error, GPUIO_ERRNO_OTHER);
	gpuio_file_count(program->files, file, &(struct gpuio_file_count){
		.key = route, .start = start, .end = end, .failed = true, .setup = program->setup,
	});
}

static __always_inline void count_for_file(struct gpuio_program *program,
					   const struct outcome *outcome, struct gpuio_key route,
					   u64 bytes, unsigned int error)
{
	if (unlikely(!outcome->file))
		return;
	if (unlikely(error))
		count_failure(program, outcome->file, route, outcome->start, outcome->end, error);
	else
		gpuio_file_count(program->files, outcome->file, &(struct gpuio_file_count){
			route, outcome->start, outcome->end, bytes, outcome->unaligned, false,
			program->setup,
		});
}

/* Return: whether it went on the fallback. */
static __always_inline bool count_remainder(struct gpuio_program *program,
					    struct gpuio_request *request, struct outcome *outcome)
{
	struct gpuio_storage *storage = &outcome->storage;
	unsigned int error = outcome->error, refusal;
	struct gpuio_key route;
	bool seen;

	find_refusal(program, request, storage);
	refusal = request->credit.refusal.error;
	if (unlikely(refusal))
		count_for_file(program, outcome,
			       route_on(request, outcome, GPUIO_ACCT_PATH_FASTPATH), 0, refusal);
	/* The error is the fastpath's, or the library refused before it chose a path. */
	if (unlikely(error) && (refusal || error == GPUIO_ERRNO_OTHER)) {
		if (!refusal)
			count_for_file(program, outcome,
				       route_on(request, outcome, GPUIO_ACCT_PATH_CALL), 0, error);
		gpuio_op_end(request->op, 0, error);
		return false;
	}

	/* A call that fails on a handle that nobody knows has reached no storage. */
	if (unlikely(error) && !storage->device)
		request->remote = false;
	seen = (outcome->copied && !storage->user_space) ||
	       fastpath_was_seen(program, request, storage, outcome->alone);
	if (!outcome->alone &&
	    unlikely(!is_believable(program, request, outcome->start, outcome->remainder, !seen))) {
		gpuio_op_end(request->op, outcome->bytes - outcome->remainder, 0);
		return false;
	}

	route = route_on(request, outcome,
			 seen ? GPUIO_ACCT_PATH_FALLBACK : GPUIO_ACCT_PATH_UNCLASSIFIED);
	if (likely(seen)) {
		route.reason = reason_for(program, request, outcome);
		if (route.reason == GPUIO_ACCT_REASON_REFUSED)
			route.error = refusal;
	} else if (storage->user_space || (request->remote && storage->device)) {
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

	if (unlikely(request->op->doubt))
		gpuio_op_set_doubt(request->op, GPUIO_DOUBT_NONE);
	if (unlikely(bytes > request->size)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		bytes = request->size;
	}
	if (request->location == GPUIO_GPU_UNKNOWN && !request->scattered)
		gpuio_op_set_gpu(request->op, request->credit.gpu);

	outcome.bytes = bytes;
	find_remainder(program, request, &outcome);
	gpuio_request_withdraw(program, request);

	outcome.gpu = request->op->row->key.gpu;
	outcome.error = error;
	outcome.start = request->op->flight.start;
	outcome.end = gpuio_now();
	outcome.unaligned = request->op->unaligned;

	rcu_read_lock();
	take_handle(program, &outcome,
		    gpuio_find_handle(program, request->handle, &request->handle_hint));
	if (outcome.remainder < bytes)
		count_for_file(program, &outcome,
			       route_on(request, &outcome, GPUIO_ACCT_PATH_FASTPATH),
			       bytes - outcome.remainder, 0);
	if (outcome.remainder || error)
		fell_back = count_remainder(program, request, &outcome);
	else
		gpuio_op_end(request->op, bytes, 0);
	rcu_read_unlock();
	return fell_back;
}

void gpuio_request_count_part(struct gpuio_program *program, const struct gpuio_request *asked,
			      const struct gpuio_part *part)
{
	struct outcome outcome = {
		.gpu = gpuio_buffer_gpu(asked->location),
		.start = part->start,
		.end = gpuio_now(),
		.unaligned = part->unaligned,
	};
	enum gpuio_acct_path path = part->path;
	struct gpuio_key route;

	take_handle(program, &outcome,
		    gpuio_find_handle(program, asked->handle, &(struct gpuio_hint){}));
	if (path != GPUIO_ACCT_PATH_FASTPATH &&
	    !is_believable(program, asked, part->start, part->bytes, false))
		return;
	if (path == GPUIO_ACCT_PATH_UNCLASSIFIED && !outcome.storage.block_size)
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);

	route = route_on(asked, &outcome, path);
	if (path == GPUIO_ACCT_PATH_FALLBACK)
		route.reason = reason_for(program, asked, &outcome);
	count_for_file(program, &outcome, route, part->bytes, part->error);
	if (path != GPUIO_ACCT_PATH_FASTPATH)
		gpuio_op_count(route, part->start, part->unaligned, part->bytes, part->error);
}
