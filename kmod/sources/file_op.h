/* SPDX-License-Identifier: GPL-2.0 */
/* A read or write of a stored file, from whichever hook. Preemption is off. */
#ifndef GPUIO_FILE_OP_H
#define GPUIO_FILE_OP_H

#include "acct/role.h"
#include "base/source_state.h"
#include "library/issuer.h"
#include "library/transfer.h"

/* Return: the current task's entry, if its I/O on this file may count; or else NULL. */
struct gpuio_thread *__gpuio_hooked_thread(struct file *file);

static inline struct gpuio_thread *gpuio_hooked_thread(struct file *file)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);

	if (unlikely(!thread))
		return __gpuio_hooked_thread(file);
	return READ_ONCE(thread->process->role.hooked) && gpuio_is_stored(file) ? thread : NULL;
}

/*
 * For I/O that is no library's. Return: whether it is bypass, for which @thread->open is ready.
 * A read is noted as missed if the process's bypass is not counted yet.
 */
static __always_inline bool gpuio_is_bypass(struct gpuio_thread *thread,
					    const struct gpuio_transfer *transfer)
{
	struct gpuio_role *role = &thread->process->role;
	u64 end;

	if (likely(READ_ONCE(role->counted) && READ_ONCE(gpuio_bypass_since)))
		return gpuio_open_file(thread, transfer->file, GPUIO_NAME_IF_DATA)->is_data;
	if (gpuio_open_file(thread, transfer->file, GPUIO_NAME_NEVER)->is_data &&
	    !transfer->write) {
		end = i_size_read(transfer->file->f_mapping->host);
		atomic64_add(min(transfer->size, end - min(end, transfer->offset)), &role->missed);
	}
	return false;
}

static inline struct gpuio_key gpuio_bypass_route(const struct gpuio_thread *thread, bool write)
{
	return gpuio_route(GPUIO_ACCT_PATH_BYPASS, GPUIO_ACCT_SOURCE_FILE, write,
			   READ_ONCE(thread->process->role.gpu), &thread->open.storage);
}

static inline u64 gpuio_own_read_bytes(void)
{
#ifdef CONFIG_TASK_IO_ACCOUNTING
	return current->ioac.read_bytes;
#else
	return 0;
#endif
}

/* Return: the pages in a file's cache, less those that a worker has read ahead unnoticed. */
static inline unsigned long gpuio_known_pages(const struct gpuio_open_file *open,
					      const struct file *file)
{
	unsigned long pages = READ_ONCE(file->f_mapping->nrpages);

	if (unlikely(open->storage.worker_reads_ahead) && open->entry)
		return min(pages, READ_ONCE(open->entry->pages) ?: pages);
	return pages;
}

/*
 * Of a buffered read on the path bypass, op->size is the offset, op->moved the thread's
 * read_bytes, and op->left the pages in the file's cache. Any other op has GPUIO_NOT_CACHED there.
 */
#define GPUIO_NOT_CACHED	U64_MAX

static __always_inline struct gpuio_op *gpuio_bypass_begin(struct gpuio_thread *thread,
							   const struct gpuio_transfer *transfer)
{
	const struct file *file = transfer->file;
	struct gpuio_op *op;

	op = gpuio_thread_begin(thread, gpuio_bypass_route(thread, transfer->write),
				GPUIO_ACCT_PATH_BYPASS, transfer->write, transfer->size,
				gpuio_unaligned(transfer->offset | transfer->size));
	if (unlikely(!op))
		return NULL;
	gpuio_op_set_file(op, thread->open.entry);
	gpuio_file_note_size(op->file, file);
	op->size = transfer->offset;
	op->moved = gpuio_own_read_bytes();
	op->left = transfer->write || file->f_flags & O_DIRECT ? GPUIO_NOT_CACHED :
		   gpuio_known_pages(&thread->open, file);
	op->may_skip_cache = thread->open.storage.may_skip_cache;
	return op;
}

static inline int gpuio_issuer_of(struct gpuio_thread *thread,
				  const struct gpuio_transfer *transfer, bool positional)
{
	struct gpuio_process *process = thread->process;
	const struct gpuio_text *text = NULL;

	if (positional && gpuio_role_has_library(&process->role))
		text = gpuio_issuer(thread);
	if (text)
		return READ_ONCE(text->api);
	return unlikely(READ_ONCE(process->library)) ? gpuio_unnamed_issuer(thread, transfer) : -1;
}

/* For direct I/O. Return: whether its buffer is a GPU's. @op is then its op here, or NULL. */
bool gpuio_begin_if_fast(struct gpuio_thread *thread, const struct gpuio_transfer *transfer,
			 unsigned long buffer, struct gpuio_op **op);

/**
 * gpuio_file_op_begin() - Put a transfer on its path.
 * @thread: From gpuio_hooked_thread().
 * @transfer: What is asked.
 * @buffer: The address of its first byte, or 0 if the kernel has the memory already.
 * @positional: It has an offset of its own, and comes from a system call of this thread's.
 *
 * Return: An op for gpuio_file_op_end(), or NULL if it is not counted here. @thread->io.doubtful
 * is set if the buffer may yet turn out to be a GPU's.
 */
static __always_inline struct gpuio_op *gpuio_file_op_begin(struct gpuio_thread *thread,
							    const struct gpuio_transfer *transfer,
							    unsigned long buffer, bool positional)
{
	struct gpuio_op *op;
	int api;

	thread->io.doubtful = 0;
	/* Without O_DIRECT the CPU copies, even into a GPU's memory. */
	if (transfer->file->f_flags & O_DIRECT && buffer &&
	    (buffer != thread->io.host_buffer ||
	     thread->io.host_version != READ_ONCE(thread->process->map_version)) &&
	    gpuio_begin_if_fast(thread, transfer, buffer, &op))
		return op;
	api = gpuio_issuer_of(thread, transfer, positional);
	if (api < 0 && !gpuio_is_bypass(thread, transfer))
		return NULL;
	if (api < 0)
		return gpuio_bypass_begin(thread, transfer);
	op = gpuio_fallback_begin(thread, transfer, api, -1);
	if (op)
		op->left = GPUIO_NOT_CACHED;
	return op;
}

/* The call has faulted a doubtful buffer in. Return: whether it was a GPU's, and @op is gone. */
bool gpuio_file_op_was_fast(struct gpuio_thread *thread, struct gpuio_op *op, long result);

/**
 * struct gpuio_fetched - What storage has moved during a read.
 * @bytes: By the reader's read_bytes.
 * @start: When the read began.
 * @pages_before: In the file's cache then. FUSE and others do not count what they read.
 * @pages_now: In it now, or 0 if that is not known.
 * @again: The read goes over old ground.
 * @least: That part of the read which the cache was too small to hold.
 */
struct gpuio_fetched {
	u64 bytes;
	u64 start;
	unsigned long pages_before;
	unsigned long pages_now;
	bool again;
	u64 least;
};

/*
 * Return: how many of a read's @bytes came from storage. What it read ahead is owed to the next.
 * @fetched->bytes becomes all that storage moved, also where read_bytes does not count it.
 */
u64 gpuio_bytes_from_storage(struct gpuio_file *file, u64 bytes, struct gpuio_fetched *fetched);

/* End a buffered read that storage may have served, by @thread or by none in particular. */
void gpuio_cold_read_succeed(struct gpuio_op *op, u64 bytes, u64 read_bytes, unsigned long pages,
			     struct gpuio_thread *thread);

/* For a @result that is not positive. */
void gpuio_file_op_fail(struct gpuio_op *op, long result);

/*
 * Any context. @result is the call's. @mapping is the file's, or NULL if that is no longer
 * held. @thread is the current task's, if that has waited for it; or else NULL.
 */
static __always_inline void gpuio_file_op_end(struct gpuio_op *op, long result,
					      const struct address_space *mapping,
					      struct gpuio_thread *thread)
{
	unsigned long pages;
	u64 fetched;

	if (unlikely(result <= 0)) {
		gpuio_file_op_fail(op, result);
		return;
	}
	if (op->left == GPUIO_NOT_CACHED) {
		gpuio_op_end(op, result, 0);
		return;
	}

	fetched = thread ? gpuio_own_read_bytes() - op->moved : 0;
	pages = unlikely(mapping) ? READ_ONCE(mapping->nrpages) : 0;
	if (unlikely(fetched || pages > op->left || op->may_skip_cache ||
		     (op->file && READ_ONCE(op->file->ahead))))
		gpuio_cold_read_succeed(op, result, fetched, pages, thread);
	else
		gpuio_bypass_succeed(op, result, result, 0);
}

#endif /* GPUIO_FILE_OP_H */
