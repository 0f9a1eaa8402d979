// SPDX-License-Identifier: GPL-2.0

#include "library/buffer.h"
#include "library/evidence.h"
#include "library/request.h"

/*
 * Where no block device is behind a file, cuFile may use P2PDMA without a bio, or RDMA
 * from user space. hipFile's one fastpath is an ioctl, whatever the storage.
 */
static bool is_remote(const struct gpuio_request *request, const struct gpuio_storage *storage)
{
	return request->api == GPUIO_ACCT_API_CUFILE && request->location != GPUIO_HOST_MEMORY &&
	       !storage->block_size && !storage->slow_filesystem;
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

void gpuio_request_del_order(struct gpuio_program *program, struct gpuio_request *request)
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

/* For a request that other threads may serve. */
static noinline void stake_claims(struct gpuio_program *program, struct gpuio_request *request)
{
	const struct gpuio_registration *handle;

	rcu_read_lock();
	handle = gpuio_find_handle(program, request->handle, &request->handle_hint);
	if (handle->storage.device && gpuio_buffer_gpu(request->location) != GPUIO_GPU_UNKNOWN)
		request->lane = gpuio_lane_get(&program->lanes, handle->storage.device,
					       request->location, program->payer);
	if (request->lane)
		join_lane(program, request);
	request->laneless = !request->lane && request->location != GPUIO_HOST_MEMORY;
	if (unlikely(request->laneless))
		atomic_inc(&program->lanes.laneless[request->direction]);

	request->remote = is_remote(request, &handle->storage);
	if (unlikely(request->remote) && !gpuio_request_is_forced(program, request))
		gpuio_program_needs_slices(program);
	request->ordered = atomic_read(&program->idle_hits) < 0;
	if (unlikely(request->ordered))
		add_order(program, request, handle);
	rcu_read_unlock();
}

static __always_inline bool begin(struct gpuio_program *program, struct gpuio_request *request,
				  struct gpuio_thread *thread, enum gpuio_acct_path path)
{
	bool write = request->direction;
	struct gpuio_key key = gpuio_op_key(GPUIO_ROW_STATS, path, GPUIO_ACCT_SOURCE_LIBRARY, write,
					    gpuio_buffer_gpu(request->location));

	request->size = min(request->size, GPUIO_MAX_REQUEST_SIZE);
	request->laneless = false;
	request->remote = false;
	request->ordered = false;
	request->strayed = false;
	request->lane = NULL;
	request->own_io = path == GPUIO_ACCT_PATH_CALL ? gpuio_own_io(write) : U64_MAX;
	request->op = gpuio_thread_begin(thread, key, path, write, request->size,
					 gpuio_unaligned(request->size | request->offset |
							 request->address));
	if (unlikely(!request->op))
		return false;
	gpuio_claimant_open(&program->unclaimed, &request->claimant, write);
	/* hipFile serves a synchronous call on the thread that makes it. */
	if (request->api == GPUIO_ACCT_API_CUFILE || path == GPUIO_ACCT_PATH_BATCH)
		stake_claims(program, request);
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
