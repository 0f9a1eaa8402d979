// SPDX-License-Identifier: GPL-2.0

#include "base/kprobes.h"
#include "library/buffer.h"
#include "library/evidence.h"
#include "library/reason.h"
#include "library/request.h"

/* Needs RCU, for as long as the handle's file is used. */
static void find_handle(struct gpuio_program *program, const struct gpuio_request *request,
			struct gpuio_registration *found)
{
	if (unlikely(!gpuio_registration_find(&program->process->registrations, GPUIO_REG_HANDLE,
					      request->handle, found)))
		*found = (struct gpuio_registration){};
	if (unlikely(!found->file) && program->files)
		found->file = program->files->rest;
}

/*
 * Where no block device is behind a file, cuFile may use P2PDMA without a bio, or RDMA
 * from user space. hipFile's one fastpath is an ioctl, whatever the storage.
 */
static bool is_remote(const struct gpuio_request *request, const struct gpuio_storage *storage)
{
	return request->api == GPUIO_ACCT_API_CUFILE && request->location != GPUIO_HOST_MEMORY &&
	       !storage->block_size && !storage->slow_filesystem;
}

static bool is_forced(const struct gpuio_program *program, const struct gpuio_request *request)
{
	return program->setup && program->setup->forced & BIT(request->api);
}

static noinline void add_order(struct gpuio_program *program, struct gpuio_request *request,
			       const struct gpuio_registration *handle)
{
	request->order.range = (struct gpuio_range){
		{ handle->inode, handle->storage.device, request->direction },
		request->offset, request->size,
	};
	request->order.of_stream = false;
	spin_lock(&program->orders.lock);
	gpuio_order_add(&program->orders, &request->order);
	spin_unlock(&program->orders.lock);
}

static noinline void del_order(struct gpuio_program *program, struct gpuio_request *request)
{
	spin_lock(&program->orders.lock);
	gpuio_order_del(&program->orders, &request->order);
	spin_unlock(&program->orders.lock);
	request->ordered = false;
}

static void join_lane(struct gpuio_program *program, struct gpuio_request *request)
{
	bool has_rival = gpuio_unclaimed_has_claimants(request->lane, request->direction);

	gpuio_claimant_open(request->lane, &request->in_lane, request->direction);
	/* Other threads move bytes for several requests here, which claims cannot tell apart. */
	if (has_rival && request->in_lane.mark)
		gpuio_program_needs_slices(program);
}

static void stake_claims(struct gpuio_program *program, struct gpuio_request *request,
			 enum gpuio_acct_path path)
{
	unsigned int direction = request->direction;
	struct gpuio_registration handle;

	find_handle(program, request, &handle);
	gpuio_claimant_open(&program->unclaimed, &request->claimant, direction);

	request->lane = NULL;
	if (handle.storage.device && gpuio_buffer_gpu(request->location) != GPUIO_GPU_UNKNOWN)
		request->lane = gpuio_lane_get(&program->lanes, handle.storage.device,
					       request->location, program->payer);
	if (request->lane)
		join_lane(program, request);
	request->laneless = !request->lane && request->location != GPUIO_HOST_MEMORY;
	if (unlikely(request->laneless))
		atomic_inc(&program->lanes.laneless[direction]);

	request->remote = is_remote(request, &handle.storage);
	if (unlikely(request->remote) && !is_forced(program, request))
		gpuio_program_needs_slices(program);
	/* hipFile serves a synchronous call on the thread that makes it. */
	request->ordered = unlikely(atomic_read(&program->idle_hits) < 0) &&
			   (request->api == GPUIO_ACCT_API_CUFILE || path == GPUIO_ACCT_PATH_BATCH);
	if (request->ordered)
		add_order(program, request, &handle);
}

void gpuio_request_withdraw(struct gpuio_program *program, struct gpuio_request *request)
{
	if (unlikely(request->ordered))
		del_order(program, request);
	gpuio_claimant_close(&program->unclaimed, &request->claimant);
	if (request->lane)
		gpuio_claimant_close(request->lane, &request->in_lane);
	if (unlikely(request->laneless))
		atomic_dec(&program->lanes.laneless[request->direction]);
	request->laneless = false;
}

bool gpuio_request_begin(struct gpuio_program *program, struct gpuio_request *request,
			 enum gpuio_acct_path path)
{
	struct gpuio_key key;

	request->size = min(request->size, GPUIO_MAX_REQUEST_SIZE);
	request->strayed = false;
	request->own_io = path == GPUIO_ACCT_PATH_CALL ? gpuio_own_io(request->direction) : U64_MAX;

	key = gpuio_op_key(GPUIO_ROW_STATS, path, GPUIO_ACCT_SOURCE_LIBRARY, request->direction,
			   gpuio_buffer_gpu(request->location));
	request->op = gpuio_op_begin(key, request->size,
				     gpuio_unaligned(request->size | request->offset |
						     request->address));
	if (likely(request->op))
		stake_claims(program, request, path);
	return request->op;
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

/* Whether any fastpath transfer for the request would have been seen, and credited. */
static bool fastpath_was_seen(struct gpuio_program *program, const struct gpuio_request *request,
			      const struct gpuio_storage *storage)
{
	unsigned long blinding = BIT(GPUIO_ACCT_CAUSE_LOST) | BIT(GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	u64 start = request->op->flight.start;

	gpuio_kprobes_count_missed_transfers();
	return gpuio_fastpath_seen_since(start) && !storage->user_space &&
	       !(READ_ONCE(program->process->gaps.causes[GPUIO_ACCT_PATH_FASTPATH]) & blinding) &&
	       (!request->remote || is_forced(program, request)) &&
	       !(request->strayed && READ_ONCE(program->used_fastpath)) &&
	       gpuio_inherited(current).deferred_at < start;
}

static void take_refusal(struct gpuio_unclaimed *unclaimed, struct gpuio_request *request,
			 dev_t device)
{
	struct gpuio_refusal others;

	if (likely(!gpuio_unclaimed_refused_since(unclaimed, request->op->flight.start)) ||
	    request->credit.refusal.error)
		return;
	others = gpuio_unclaimed_refusal(unclaimed);
	if (others.device == device)
		request->credit.refusal = others;
}

static void find_refusal(struct gpuio_program *program, struct gpuio_request *request,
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
static u64 claim_from_others(struct gpuio_program *program, struct gpuio_request *request,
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

/* Return: what no fastpath moved of @bytes. @copied: whether all that was seen to be copied. */
static u64 find_remainder(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
			  bool *copied)
{
	/* A fastpath may move more than was asked, as for an unaligned or short read. */
	u64 remainder = bytes - min_t(u64, bytes, atomic64_read(&request->credit.fast));
	u64 seen = request->credit.copied, certain = seen;

	if (unlikely(request->ordered)) {
		del_order(program, request);
		seen += request->order.copied;
		if (!request->order.shared)
			certain = seen;
	}
	if (remainder > certain && !moved_it_alone(request, remainder))
		remainder = certain + claim_from_others(program, request, remainder - certain);
	*copied = remainder && remainder <= seen;
	return remainder;
}

static bool is_believable(struct gpuio_program *program, const struct gpuio_request *request,
			  u64 start, u64 bytes, bool unclassified)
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

/**
 * struct outcome - What came of a request.
 * @handle: Its file's.
 * @bytes: What it returned.
 * @remainder: What no fastpath moved of that.
 * @copied: The library was seen to copy all of @remainder.
 * @gpu: Under which it counts.
 * @error: Or its positive errno.
 * @count: For the file, with what all of its counts have in common.
 */
struct outcome {
	struct gpuio_registration handle;
	u64 bytes;
	u64 remainder;
	bool copied;
	u8 gpu;
	unsigned int error;
	struct gpuio_file_count count;
};

static __always_inline enum gpuio_acct_reason reason_for(const struct gpuio_program *program,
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
		.gpu = outcome->gpu,
		.setup = setup ? READ_ONCE(setup->flags) : 0,
		.hipfile = request->api == GPUIO_ACCT_API_HIPFILE,
		.write = request->direction,
		.host_buffer = request->location == GPUIO_HOST_MEMORY,
		.refused = request->credit.refusal.error,
		.buffered = request->credit.buffered,
		.forced = is_forced(program, request),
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
			   outcome->gpu, &outcome->handle.storage);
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
		count_for_file(program, outcome,
			       route_on(request, outcome, GPUIO_ACCT_PATH_FASTPATH), 0, refusal);
	/* The error is the fastpath's, or the library refused before it chose a path. */
	if (error && (refusal || error == GPUIO_ERRNO_OTHER)) {
		if (!refusal)
			count_for_file(program, outcome,
				       route_on(request, outcome, GPUIO_ACCT_PATH_CALL), 0, error);
		gpuio_op_end(request->op, 0, error);
		return false;
	}

	/* A call that fails on a handle that nobody knows has reached no storage. */
	if (error && !storage->device)
		request->remote = false;
	seen = (outcome->copied && !storage->user_space) ||
	       fastpath_was_seen(program, request, storage);
	if (unlikely(!is_believable(program, request, outcome->count.start, outcome->remainder,
				    !seen))) {
		gpuio_op_end(request->op, outcome->bytes - outcome->remainder, 0);
		return false;
	}

	route = route_on(request, outcome,
			 seen ? GPUIO_ACCT_PATH_FALLBACK : GPUIO_ACCT_PATH_UNCLASSIFIED);
	if (seen) {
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
	u64 remainder;

	if (unlikely(request->op->doubt))
		gpuio_op_set_doubt(request->op, GPUIO_DOUBT_NONE);
	if (unlikely(bytes > request->size)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		bytes = request->size;
	}
	if (request->location == GPUIO_GPU_UNKNOWN && !request->scattered)
		gpuio_op_set_gpu(request->op, request->credit.gpu);

	remainder = find_remainder(program, request, bytes, &outcome.copied);
	gpuio_request_withdraw(program, request);

	outcome.bytes = bytes;
	outcome.remainder = remainder;
	outcome.gpu = request->op->row->key.gpu;
	outcome.error = error;
	outcome.count.start = request->op->flight.start;
	outcome.count.end = gpuio_now();
	outcome.count.unaligned = request->op->unaligned;
	outcome.count.setup = program->setup;

	rcu_read_lock();
	find_handle(program, request, &outcome.handle);
	if (remainder < bytes)
		count_for_file(program, &outcome,
			       route_on(request, &outcome, GPUIO_ACCT_PATH_FASTPATH),
			       bytes - remainder, 0);
	if (remainder || error)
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
		.count = {
			.start = part->start,
			.end = gpuio_now(),
			.unaligned = part->unaligned,
			.setup = program->setup,
		},
	};
	enum gpuio_acct_path path = part->path;
	struct gpuio_key route;

	find_handle(program, asked, &outcome.handle);
	if (path != GPUIO_ACCT_PATH_FASTPATH &&
	    !is_believable(program, asked, part->start, part->bytes, false))
		return;
	if (path == GPUIO_ACCT_PATH_UNCLASSIFIED && !outcome.handle.storage.block_size)
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);

	route = route_on(asked, &outcome, path);
	if (path == GPUIO_ACCT_PATH_FALLBACK)
		route.reason = reason_for(program, asked, &outcome);
	count_for_file(program, &outcome, route, part->bytes, part->error);
	if (path != GPUIO_ACCT_PATH_FASTPATH)
		gpuio_op_count(route, part->start, part->unaligned, part->bytes, part->error);
}
