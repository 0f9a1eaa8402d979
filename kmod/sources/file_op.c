// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>

#include "library/buffer.h"
#include "sources/file_op.h"

struct gpuio_thread *__gpuio_hooked_thread(struct file *file)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(current));
	struct gpuio_thread *thread;

	if (!process || !READ_ONCE(process->role.hooked) || !gpuio_is_stored(file) ||
	    !gpuio_current_is_owner())
		return NULL;
	thread = gpuio_thread_get();
	if (!thread && !gpuio_is_software(file)) {
		gpuio_lose_op(GPUIO_ACCT_PATH_BYPASS, 0);
		if (gpuio_role_has_library(&process->role))
			gpuio_task_mark(current, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_LOST);
	}
	return thread;
}

/* The block layer's hooks see P2PDMA pages, but not coherent memory. */
static bool is_seen_as_bios(const struct gpuio_storage *storage, bool coherent)
{
	return storage->makes_bios && !coherent;
}

static struct gpuio_op *begin_fast(struct gpuio_thread *thread,
				   const struct gpuio_transfer *transfer, unsigned long buffer,
				   unsigned int gpu, bool coherent)
{
	const struct gpuio_open_file *open;
	struct gpuio_key route;
	struct gpuio_op *op;

	if (!gpuio_source_is_active(GPUIO_ACCT_SOURCE_P2PDMA) && !coherent)
		return NULL;
	open = gpuio_transfer_is_fast(thread, transfer, GPUIO_ACCT_API_CUFILE);
	if (is_seen_as_bios(&open->storage, coherent))
		return NULL;
	route = gpuio_route(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_SOURCE_P2PDMA, transfer->write,
			    gpu, &open->storage);
	op = gpuio_op_begin(route, transfer->size,
			    gpuio_unaligned(transfer->offset | transfer->size | buffer));
	if (op) {
		gpuio_op_set_file(op, open->entry);
		op->left = GPUIO_NOT_CACHED;
	}
	return op;
}

bool gpuio_begin_if_fast(struct gpuio_thread *thread, const struct gpuio_transfer *transfer,
			 unsigned long buffer, struct gpuio_op **op)
{
	unsigned int location, version = READ_ONCE(thread->process->map_version);
	bool coherent;

	location = gpuio_memory_at(thread->process, buffer, &coherent);
	/* Only coherent memory moves to a GPU without a new mapping. */
	if (location == GPUIO_HOST_MEMORY && !READ_ONCE(gpuio_has_coherent_gpu)) {
		thread->io.host_buffer = buffer;
		thread->io.host_version = version;
	}
	if (location == GPUIO_NO_ANSWER) {
		thread->io.doubtful = buffer;
		thread->io.doubtful_id = 0;
	}
	if (location > GPUIO_GPU_UNKNOWN)
		return false;
	*op = begin_fast(thread, transfer, buffer, location, coherent);
	return true;
}

/* The caller tries again, and these move nothing. */
static bool is_no_result(long result)
{
	return !result || result == -EAGAIN || result == -EINTR ||
	       (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
}

bool gpuio_file_op_was_fast(struct gpuio_thread *thread, struct gpuio_op *op, long result)
{
	struct gpuio_key route = op->row->key;
	unsigned int gpu;
	bool coherent;

	gpu = gpuio_memory_at(thread->process, thread->io.doubtful, &coherent);
	if (gpu > GPUIO_GPU_UNKNOWN)
		return false;
	WRITE_ONCE(thread->process->used_fastpath, true);
	if (!is_seen_as_bios(&thread->open.storage, coherent) && !is_no_result(result))
		gpuio_op_count(gpuio_route(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_SOURCE_P2PDMA,
					   route.direction, gpu, &thread->open.storage),
			       op->file, 0, &(struct gpuio_result){
					.start = op->flight.start,
					.bytes = max(result, 0L),
					.error = -min(result, 0L),
					.unaligned = op->unaligned,
			       });
	gpuio_op_cancel(op);
	return true;
}

/* Reads that overlap see the same growth, and the first to end takes it. The file is locked. */
static u64 take_growth(struct gpuio_file *file, const struct gpuio_fetched *fetched)
{
	unsigned long before = fetched->pages_before;

	if (file->pages_time >= fetched->start)
		before = max(before, file->pages);
	if (fetched->pages_now <= before)
		return 0;
	WRITE_ONCE(file->pages, fetched->pages_now);
	file->pages_time = gpuio_now();
	return (u64)(fetched->pages_now - before) << PAGE_SHIFT;
}

u64 gpuio_bytes_from_storage(struct gpuio_file *file, u64 bytes, struct gpuio_fetched *fetched)
{
	unsigned long flags;
	u64 new = max(fetched->bytes, fetched->least);

	if (!file || (!new && fetched->pages_now <= fetched->pages_before &&
		      (fetched->again || !READ_ONCE(file->ahead))))
		return min(bytes, new);
	spin_lock_irqsave(&file->lock, flags);
	file->reads_count |= fetched->bytes && !file->storage.worker_reads_ahead;
	if (!file->reads_count)
		new = max(new, take_growth(file, fetched));
	bytes = min(bytes, file->ahead + new);
	WRITE_ONCE(file->ahead, file->ahead + new - bytes);
	spin_unlock_irqrestore(&file->lock, flags);
	fetched->bytes = new;
	return bytes;
}

void gpuio_cold_read_succeed(struct gpuio_op *op, u64 bytes, u64 read_bytes, unsigned long pages,
			     struct gpuio_thread *thread)
{
	struct gpuio_thread_io *io = thread ? &thread->io : NULL;
	struct gpuio_fetched fetched = {
		read_bytes, op->flight.start, op->left, pages,
		io && io->served_file == op->file && op->size < io->served_end,
	};
	u64 moved;

	if (op->may_skip_cache)
		fetched.least = bytes - min(bytes, max_t(u64, op->left, pages) << PAGE_SHIFT);
	moved = gpuio_bytes_from_storage(op->file, bytes, &fetched);
	if (moved && io) {
		io->served_file = op->file;
		io->served_end = op->size + bytes;
	}
	gpuio_bypass_succeed(op, bytes, bytes - moved, fetched.bytes);
}

void gpuio_file_op_fail(struct gpuio_op *op, long result)
{
	if (is_no_result(result))
		gpuio_op_cancel(op);
	else
		gpuio_op_end(op, 0, min_t(u64, -result, GPUIO_ERRNO_OTHER));
}
