/* SPDX-License-Identifier: GPL-2.0 */
/* A read or write of a stored file, from whichever hook. Preemption is off. */
#ifndef GPUIO_FILE_OP_H
#define GPUIO_FILE_OP_H

#include "acct/role.h"
#include "base/source_state.h"
#include "library/transfer.h"

/* Return: the current task's entry, if its I/O on this file may count; or else NULL. */
struct gpuio_thread *__gpuio_hooked_thread(struct file *file);

static __always_inline struct gpuio_thread *gpuio_hooked_thread(struct file *file)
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
	if (gpuio_open_file(thread, transfer->file, GPUIO_NAME_NEVER)->is_data && !transfer->write) {
		end = i_size_read(transfer->file->f_mapping->host);
		atomic64_add(min(transfer->size, end - min(end, transfer->offset)), &role->missed);
	}
	return false;
}

static __always_inline struct gpuio_key gpuio_bypass_route(const struct gpuio_thread *thread,
							   bool write)
{
	return gpuio_route(GPUIO_ACCT_PATH_BYPASS, GPUIO_ACCT_SOURCE_FILE, write,
			   READ_ONCE(thread->process->role.gpu), &thread->open.storage);
}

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
struct gpuio_op *gpuio_file_op_begin(struct gpuio_thread *thread,
				     const struct gpuio_transfer *transfer, unsigned long buffer,
				     bool positional);

/*
 * Any context. @result is the call's. @mapping is the file's, or NULL if that is no longer
 * held. @thread is the current task's, if that has waited for it; or else NULL.
 */
void gpuio_file_op_end(struct gpuio_op *op, long result, const struct address_space *mapping,
		       struct gpuio_thread *thread);

/* The call has faulted a doubtful buffer in. Return: whether it was a GPU's, and @op is gone. */
bool gpuio_file_op_was_fast(struct gpuio_thread *thread, struct gpuio_op *op, long result);

static __always_inline u64 gpuio_own_read_bytes(void)
{
#ifdef CONFIG_TASK_IO_ACCOUNTING
	return current->ioac.read_bytes;
#else
	return 0;
#endif
}

/*
 * Return: how many of a read's @bytes came from storage, given that it made storage move
 * @fetched. What it read ahead is owed to later reads, unless they go @again over old ground.
 */
u64 gpuio_bytes_from_storage(struct gpuio_file *file, u64 bytes, u64 fetched, bool again);

/* FUSE and some network filesystems do not count what they read, but their cache grows. */
static __always_inline u64 gpuio_cache_growth(const struct address_space *mapping,
					      unsigned long before)
{
	unsigned long pages = READ_ONCE(mapping->nrpages);

	return (u64)(pages - min(pages, before)) << PAGE_SHIFT;
}

#endif /* GPUIO_FILE_OP_H */
