// SPDX-License-Identifier: GPL-2.0

#include <linux/magic.h>

#include "library/bypass.h"
#include "library/caller.h"

static bool has_requests(struct gpuio_process *process, struct gpuio_program *program, bool write)
{
	return gpuio_unclaimed_has_claimants(&program->unclaimed, write) ||
	       READ_ONCE(program->streams.count) ||
	       gpuio_gaps_have(&process->gaps, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
}

/*
 * A library's workers cannot be told from other threads, but they move data only while a request
 * is open. So a thread is the program's once it has called the library, or done I/O at other times.
 */
static bool acts_for_library(struct gpuio_process *process, struct gpuio_thread *thread, bool write)
{
	struct gpuio_program *program = READ_ONCE(process->library);

	if (!program)
		return false;
	if (thread && thread->caller && READ_ONCE(thread->caller->nr_calls))
		return true;
	if (thread && thread->caller && thread->caller->has_called)
		return false;
	if (thread_group_leader(current) || (thread && thread->bypassed & BIT(write)))
		return false;
	return has_requests(process, program, write);
}

struct gpuio_thread *gpuio_bypassing_thread(bool write)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(current));
	struct gpuio_thread *thread;

	if (!process || !READ_ONCE(process->has_gpu) || !gpuio_current_is_owner())
		return NULL;
	thread = gpuio_thread_find(current);
	if (acts_for_library(process, thread, write))
		return NULL;
	thread = thread ?: gpuio_thread_get();
	if (!thread)
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	return thread;
}

/* Permissions say nothing: whole datasets are executable, and most libraries are not. */
static bool is_code(const char *name)
{
	static const char * const suffixes[] = {
		".so", ".py", ".pyc", ".cubin", ".fatbin", ".ptx", ".hsaco", ".co",
	};
	const char *suffix = strrchr(name, '.');

	return suffix &&
	       (match_string(suffixes, ARRAY_SIZE(suffixes), suffix) >= 0 || strstr(name, ".so."));
}

bool gpuio_holds_data(const struct inode *inode, const struct dentry *dentry)
{
	const struct super_block *sb = inode->i_sb;

	if (!S_ISREG(inode->i_mode) || sb->s_flags & SB_KERNMOUNT || sb->s_iflags & SB_I_NOEXEC ||
	    sb->s_magic == HUGETLBFS_MAGIC || (sb->s_magic == TMPFS_MAGIC && !inode->i_nlink))
		return false;
	/* A running program may not be written. */
	if (atomic_read(&inode->i_writecount) < 0)
		return false;
	/* A name ends in NUL even during a rename. */
	return !(dentry && data_race(is_code(READ_ONCE(dentry->d_name.name))));
}

void gpuio_bypass_add(struct gpuio_thread *thread, const struct gpuio_bypass *io)
{
	struct gpuio_process *process = thread->process;
	u64 gpus = atomic64_read(&process->open_gpus);
	struct gpuio_key key = gpuio_route(io->path, 0, io->write,
					   is_power_of_2(gpus) ? __ffs64(gpus) : GPUIO_GPU_UNKNOWN,
					   &io->storage);

	key.kind = GPUIO_ROW_BYPASS;
	key.reason = io->buffered ? GPUIO_ACCT_REASON_BUFFERED : 0;
	gpuio_bypass_count(key, io->bytes);

	if (!io->write && !io->buffered)
		thread->bypass_bytes += io->bytes;
	WRITE_ONCE(thread->bypassed, thread->bypassed | BIT(io->write));
	if (!READ_ONCE(process->bypassed))
		WRITE_ONCE(process->bypassed, true);
}
