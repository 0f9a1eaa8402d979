// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/uaccess.h>

#include "acct/file_count.h"
#include "acct/open_file.h"
#include "base/gpu.h"
#include "base/memory.h"
#include "library/handle.h"

/* The start of CUfileDescr_t and hipFileDescr_t. */
struct user_descriptor {
	u32 type;
	u32 padding;
	s32 fd;
};

/* Return: the file, locked with interrupts off; the rest, if it has joined that; or NULL. */
static struct gpuio_file *lock_file(struct gpuio_process *process, struct gpuio_file *file)
{
	struct gpuio_files *files = gpuio_files_get(&process->files, process->payer,
						    GPUIO_GFP_HOOK);

	if (!files) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return NULL;
	}
	file = file ?: files->rest;
	spin_lock_irq(&file->lock);
	__release(&file->lock);
	if (likely(!file->evicted))
		return file;
	__acquire(&file->lock);
	spin_unlock(&file->lock);
	spin_lock(&files->rest->lock);
	__release(&files->rest->lock);
	return files->rest;
}

static void unlock_file(struct gpuio_process *process, struct gpuio_file *file)
{
	gpuio_file_blame_locked(file, READ_ONCE(process->setup));
	__acquire(&file->lock);
	spin_unlock_irq(&file->lock);
}

void gpuio_handle_count(struct gpuio_process *process, struct gpuio_file *file,
			struct gpuio_key route, const struct gpuio_result *result)
{
	file = lock_file(process, file);
	if (!file)
		return;
	if (!result->error || file->failed_time < result->start)
		gpuio_file_count(file, NULL, route, route.path, result);
	if (!result->error)
		gpuio_file_was_busy_unseen(file, result->start, result->end, 0);
	unlock_file(process, file);
}

void gpuio_refusal_count(struct gpuio_process *process, struct gpuio_file *file,
			 enum gpuio_acct_event event, s32 code, u64 size)
{
	struct gpuio_key key = {
		.kind = GPUIO_ROW_EVENT,
		.event = event,
		.gpu = GPUIO_GPU_UNKNOWN,
		.error = code == (u16)code ? code : GPUIO_ERRNO_OTHER,
	};
	struct gpuio_row *row;

	/* cuFileDriverOpen() returns -EINVAL for a wrong setting. */
	if (code < 0 && code >= -EHWPOISON)
		key.error = -code;
	/* It is listed, and has an exit record, even if it never gets to read. */
	WRITE_ONCE(process->did_io, true);
	file = lock_file(process, file);
	if (!file)
		return;
	row = gpuio_ledger_get(&file->ledger, key, GPUIO_GFP_HOOK);
	if (row) {
		row->errors++;
		row->bytes += min(size, ~row->bytes);
		gpuio_file_tally(file, GPUIO_TALLY_REFUSED, 1);
	} else {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	}
	unlock_file(process, file);
}

/* Its file is held. */
static void describe(struct gpuio_registration *handle, struct file *file)
{
	const struct gpuio_open_file *open;

	preempt_disable();
	open = gpuio_open_file(gpuio_thread_find(current), file, GPUIO_NAME_ALWAYS);
	handle->device = open->storage.device;
	handle->filesystem = open->storage.filesystem;
	handle->inode = file_inode(file)->i_ino;
	handle->file = gpuio_file_get(open->entry);
	preempt_enable();
	if (handle->file)
		WRITE_ONCE(handle->file->registered, true);
}

void gpuio_handle_registered(struct gpuio_program *program, const void __user *result,
			     const void __user *descriptor, s32 code)
{
	struct gpuio_registration handle = { .kind = GPUIO_REG_HANDLE };
	struct user_descriptor given = { .fd = -1 };
	struct file *file;

	if ((copy_from_user_nofault(&given, descriptor, sizeof(given)) ||
	     copy_from_user_nofault(&handle.key, result, sizeof(handle.key))) && !code) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		return;
	}
	/* A fiber may have come to a thread that has no entry. */
	file = gpuio_thread_get() ? fget(given.fd) : NULL;
	if (file) {
		describe(&handle, file);
		fput(file);
	}

	if (code) {
		gpuio_refusal_count(program->process, handle.file, GPUIO_ACCT_EVENT_HANDLE_REGISTER,
				    code, 0);
		gpuio_file_release(handle.file);
		return;
	}
	/* Closing the driver frees handles without a word, and their addresses come back. */
	gpuio_handle_deregister(program, handle.key);
	if (!gpuio_registration_add(&program->process->registrations, &handle))
		gpuio_file_release(handle.file);
}

void gpuio_handle_deregister(struct gpuio_program *program, u64 key)
{
	struct gpuio_registration handle;

	if (gpuio_registration_take(&program->process->registrations, GPUIO_REG_HANDLE, key,
				    &handle))
		gpuio_file_release(handle.file);
}
