// SPDX-License-Identifier: GPL-2.0

#include "../cgroup.h"
#include "../driver.h"
#include "../op.h"
#include "../source.h"
#include "../task.h"
#include "request.h"

bool gpuio_request_begin(struct gpuio_thread *thread, struct gpuio_request *request,
			 enum gpuio_acct_path path)
{
	struct gpuio_pool *pool = &thread->process->pool;
	struct gpuio_key key;

	request->size = min(request->size, GPUIO_MAX_REQUEST_SIZE);
	request->location = gpuio_buffer_locate(thread, request->address);
	request->fast_gpu = GPUIO_GPU_UNKNOWN;
	request->buffered = false;
	request->refusal.error = 0;
	atomic64_set(&request->fast, 0);
	WRITE_ONCE(request->mark, atomic64_read(&pool->moved[request->direction]));

	key = gpuio_op_key(GPUIO_ROW_STATS, path, GPUIO_ACCT_SOURCE_LIBRARY, request->direction,
			   gpuio_buffer_gpu(request->location));
	request->op = gpuio_op_begin(key, request->size,
				     gpuio_unaligned(request->size | request->offset |
						     request->address));
	return request->op;
}

void gpuio_request_credit(struct gpuio_thread *thread, const struct gpuio_op *op, u64 bytes,
			  unsigned int error)
{
	struct gpuio_request *request = &thread->call.request;
	struct gpuio_pool *pool = &thread->process->pool;
	const struct gpuio_key *key = &op->row->key;
	struct gpuio_refusal refusal = { op->start, key->device, error };

	if (key->path != GPUIO_ACCT_PATH_FASTPATH)
		return;

	if (!op->call) {
		atomic64_add(bytes, &pool->moved[key->direction]);
		if (error)
			gpuio_pool_note_refusal(pool, refusal);
	} else if (op->call == READ_ONCE(thread->call.serial) &&
		   key->direction == request->direction) {
		atomic64_add(bytes, &request->fast);
		request->fast_gpu = key->gpu;
		if (error)
			request->refusal = refusal;
	}
}

void gpuio_request_note_buffered(void)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);

	if (thread)
		thread->call.request.buffered = true;
}

/* Whether any fastpath transfer for the request would have been seen, and credited. */
static bool fastpath_was_seen(struct gpuio_process *process, u64 start,
			      const struct gpuio_storage *storage)
{
	unsigned long blinding = BIT(GPUIO_ACCT_CAUSE_LOST) | BIT(GPUIO_ACCT_CAUSE_UNOBSERVABLE);

	gpuio_drivers_count_missed_transfers();
	return gpuio_fastpath_seen_since(start) && !storage->user_space &&
	       !(READ_ONCE(process->gaps.causes[GPUIO_ACCT_PATH_FASTPATH]) & blinding) &&
	       gpuio_heritage(current).deferred_at < start;
}

/* Whether the library has a fastpath that does not go through the block layer's P2PDMA. */
static bool has_own_driver(const struct gpuio_request *request)
{
	return gpuio_source_is_active(request->api == GPUIO_ACCT_API_HIPFILE ?
				      GPUIO_ACCT_SOURCE_AIS : GPUIO_ACCT_SOURCE_NVFS);
}

static bool has_p2pdma(const struct gpuio_request *request, unsigned int gpu)
{
	return request->api == GPUIO_ACCT_API_CUFILE &&
	       gpuio_source_is_active(GPUIO_ACCT_SOURCE_P2PDMA) &&
	       gpuio_gpu_flags(gpu) & GPUIO_ACCT_GPU_FLAGS_P2P;
}

/* In the order of enum gpuio_acct_reason. */
static enum gpuio_acct_reason reason_for(const struct gpuio_request *request, unsigned int gpu,
					 const struct gpuio_storage *storage)
{
	bool own_driver = has_own_driver(request);
	u32 in_file = SZ_4K, in_memory = SZ_4K;

	if (request->location == GPUIO_HOST_MEMORY)
		return GPUIO_ACCT_REASON_HOST_BUFFER;
	if (request->refusal.error)
		return GPUIO_ACCT_REASON_REFUSED;
	if (request->buffered)
		return GPUIO_ACCT_REASON_BUFFERED;
	if (!own_driver && !has_p2pdma(request, gpu))
		return GPUIO_ACCT_REASON_NO_DRIVER;
	if (storage->slow_filesystem)
		return GPUIO_ACCT_REASON_FILESYSTEM;
	if (storage->no_p2pdma && (storage->stacked || !own_driver))
		return GPUIO_ACCT_REASON_DEVICE;

	/* cuFile always wants 4 KiB, and hipFile what the device needs. */
	if (request->api == GPUIO_ACCT_API_HIPFILE && storage->block_size) {
		in_file = storage->block_size;
		in_memory = storage->memory_align;
	}
	if (!IS_ALIGNED(request->offset, in_file))
		return GPUIO_ACCT_REASON_UNALIGNED_OFFSET;
	if (!IS_ALIGNED(request->size, in_file))
		return GPUIO_ACCT_REASON_UNALIGNED_SIZE;
	if (!IS_ALIGNED(request->address, in_memory))
		return GPUIO_ACCT_REASON_UNALIGNED_BUFFER;
	return GPUIO_ACCT_REASON_UNDETERMINED;
}

static void find_storage(struct gpuio_process *process, struct gpuio_request *request,
			 struct gpuio_storage *storage)
{
	struct gpuio_refusal pooled;
	struct gpuio_object handle;

	if (gpuio_object_find(&process->objects, GPUIO_OBJECT_HANDLE, request->handle, &handle))
		*storage = handle.storage;
	else
		*storage = (struct gpuio_storage){};

	if (unlikely(gpuio_pool_refused_since(&process->pool, request->op->start)) &&
	    !request->refusal.error) {
		pooled = gpuio_pool_refusal(&process->pool);
		if (pooled.device == storage->device)
			request->refusal = pooled;
	}
	if (request->refusal.error && !storage->device)
		storage->device = request->refusal.device;
}

/* Return: what is left of @wanted. */
static u64 claim_from_pool(struct gpuio_process *process, struct gpuio_request *request, u64 wanted)
{
	struct gpuio_claim claim;

	if (!wanted || atomic64_read(&process->pool.moved[request->direction]) == request->mark)
		return wanted;
	claim = gpuio_pool_claim(process, request, wanted);
	if (claim.contested || (claim.bytes && request->location == GPUIO_HOST_MEMORY))
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OVERLAP);
	return wanted - claim.bytes;
}

/* Return: whether it went on the fallback. */
static bool count_remainder(struct gpuio_process *process, struct gpuio_request *request,
			    u64 bytes, u64 remainder, unsigned int error)
{
	struct gpuio_key route = request->op->row->key;
	struct gpuio_storage storage;

	find_storage(process, request, &storage);
	/* The error is the fastpath's, or the library refused before it chose a path. */
	if (error && (request->refusal.error || error == GPUIO_ERRNO_OTHER)) {
		gpuio_op_end(request->op, 0, error);
		return false;
	}

	route.kind = GPUIO_ROW_ROUTE;
	route.path = GPUIO_ACCT_PATH_UNCLASSIFIED;
	route.device = storage.device;
	route.filesystem = storage.filesystem;
	if (fastpath_was_seen(process, request->op->start, &storage)) {
		route.path = GPUIO_ACCT_PATH_FALLBACK;
		route.reason = reason_for(request, route.gpu, &storage);
		if (route.reason == GPUIO_ACCT_REASON_REFUSED)
			route.error = request->refusal.error;
	} else if (storage.user_space) {
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	}
	gpuio_op_end_twice(request->op, bytes, error, route, remainder);
	return !error && route.path == GPUIO_ACCT_PATH_FALLBACK;
}

bool gpuio_request_end(struct gpuio_process *process, struct gpuio_request *request, u64 bytes,
		       unsigned int error)
{
	u64 remainder;

	if (unlikely(bytes > request->size)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		bytes = request->size;
	}
	if (request->location == GPUIO_GPU_UNKNOWN)
		gpuio_op_set_gpu(request->op, request->fast_gpu);

	/* A fastpath may move more than was asked, as for an unaligned or short read. */
	remainder = bytes - min_t(u64, bytes, atomic64_read(&request->fast));
	remainder = claim_from_pool(process, request, remainder);
	if (remainder || error)
		return count_remainder(process, request, bytes, remainder, error);
	gpuio_op_end(request->op, bytes, 0);
	return false;
}
