// SPDX-License-Identifier: GPL-2.0

#include <linux/magic.h>

#include "base/compat.h"
#include "base/kprobes.h"
#include "library/bypass.h"
#include "sources/cache_reads.h"
#include "sources/fault.h"

/* Commands that follow each other then find the probes in place. */
#define LINGER_JIFFIES	(2 * HZ)

u64 gpuio_cache_since;

static DEFINE_MUTEX(cache_lock);
static atomic_t requests;
static bool allowed;

/**
 * struct reading - A read that has begun.
 * @file: Its caller holds it.
 * @counted: The thread's bypass_bytes then.
 * @before: What the function adds to its result.
 */
struct reading {
	struct file *file;
	u32 counted;
	u32 before;
};

/* Needs RCU. */
static struct gpuio_thread *reader_of(const struct file *file)
{
	if (likely(!gpuio_current_may_have_entry()) || !file ||
	    !gpuio_holds_data(file_inode(file), file->f_path.dentry))
		return NULL;
	return gpuio_bypassing_thread(false);
}

static int begin(struct kretprobe_instance *instance, struct file *file, u32 before)
{
	struct gpuio_thread *thread;

	rcu_read_lock();
	thread = reader_of(file);
	if (thread)
		*(struct reading *)instance->data = (struct reading){ file, thread->bypass_bytes,
								      before };
	rcu_read_unlock();
	return !thread;
}

/* It sees what the others do not: tmpfs, and filesystems with caches or direct I/O of their own. */
static int enter_vfs_read(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct file *file = (void *)regs_get_kernel_argument(regs, 0);
	const struct super_block *sb = file_inode(file)->i_sb;

	/* These have bios, which may be the fastpath's. */
	if (file->f_flags & O_DIRECT && (sb->s_bdev || sb->s_magic == OVERLAYFS_SUPER_MAGIC))
		return 1;
	return begin(instance, file, 0);
}

static int enter_filemap_read(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct kiocb *iocb = (void *)regs_get_kernel_argument(regs, 0);

	return begin(instance, iocb->ki_filp, regs_get_kernel_argument(regs, 2));
}

static int leave_read(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct reading *reading = (void *)instance->data;
	long bytes = regs_return_value(regs);
	struct gpuio_thread *thread;

	rcu_read_lock();
	thread = gpuio_thread_find(current);
	if (thread)
		bytes -= (long)reading->before + (u32)(thread->bypass_bytes - reading->counted);
	if (thread && bytes > 0)
		gpuio_bypass_add(thread, &(struct gpuio_bypass){
			.path = reading->file->f_flags & O_DIRECT ? GPUIO_ACCT_PATH_BYPASS :
								    GPUIO_ACCT_PATH_CACHE,
			.storage = gpuio_storage_of_inode(file_inode(reading->file)),
			.bytes = bytes,
		});
	rcu_read_unlock();
	return 0;
}

static int begin_fault(struct kretprobe_instance *instance, const struct vm_fault *vmf,
		       pgoff_t first, pgoff_t last)
{
	const struct vm_area_struct *vma = vmf->vma;
	struct gpuio_thread *thread;

	rcu_read_lock();
	thread = vma->vm_flags & VM_EXEC ? NULL : reader_of(vma->vm_file);
	/* Processes pass tensors to each other through such mappings. */
	if (thread && (vma->vm_flags & (VM_SHARED | VM_WRITE)) == (VM_SHARED | VM_WRITE) &&
	    file_inode(vma->vm_file)->i_sb->s_magic == TMPFS_MAGIC)
		thread = NULL;
	if (thread)
		gpuio_fault_begin((void *)instance->data, vmf, first, last);
	rcu_read_unlock();
	return !thread;
}

static int enter_map_pages(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return begin_fault(instance, (void *)regs_get_kernel_argument(regs, 0),
			   regs_get_kernel_argument(regs, 1), regs_get_kernel_argument(regs, 2));
}

/* It maps the page that filemap_map_pages() has not, or was not asked to. */
static int enter_finish_fault(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vm_fault *vmf = (void *)regs_get_kernel_argument(regs, 0);

	return vmf->flags & FAULT_FLAG_WRITE || begin_fault(instance, vmf, vmf->pgoff, vmf->pgoff);
}

static int leave_fault(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct gpuio_fault *fault = (void *)instance->data;
	struct inode *inode = fault->vmf->vma->vm_file->f_mapping->host;
	struct gpuio_thread *thread;
	u64 pages;

	rcu_read_lock();
	thread = gpuio_thread_find(current);
	pages = gpuio_fault_new_pages(fault);
	if (thread && pages)
		gpuio_bypass_add(thread, &(struct gpuio_bypass){
			.path = GPUIO_ACCT_PATH_CACHE,
			.storage = gpuio_storage_of_inode(inode),
			.bytes = pages << PAGE_SHIFT,
		});
	rcu_read_unlock();
	return 0;
}

#define READS(first)	.enter = first, .leave = leave_read, .data_size = sizeof(struct reading)
#define MAPS(first)	.enter = first, .leave = leave_fault, \
			.data_size = sizeof(struct gpuio_fault)

static struct gpuio_kprobe probes[] = {
	{ GPUIO_FILEMAP_READ, READS(enter_filemap_read) },
	{ "vfs_read", READS(enter_vfs_read) },
	{ "filemap_map_pages", MAPS(enter_map_pages) },
	{ "finish_fault", MAPS(enter_finish_fault) },
	{}
};

static struct gpuio_kprobe_set set = { .probes = probes };

bool gpuio_cache_reads_update(void)
{
	bool wanted, placed;

	mutex_lock(&cache_lock);
	wanted = allowed && atomic_read(&requests);
	if (wanted && !gpuio_cache_since) {
		gpuio_kprobes_follow(&set);
		if (set.lacking)
			gpuio_kprobes_unfollow(&set);
		else
			WRITE_ONCE(gpuio_cache_since, gpuio_now());
	} else if (!wanted && gpuio_cache_since) {
		WRITE_ONCE(gpuio_cache_since, 0);
		gpuio_kprobes_unfollow(&set);
	}
	placed = gpuio_cache_since;
	mutex_unlock(&cache_lock);
	return placed;
}

static void update(struct work_struct *work)
{
	gpuio_cache_reads_update();
}

static DECLARE_DELAYED_WORK(update_work, update);

void gpuio_cache_reads_get(void)
{
	atomic_inc(&requests);
}

void gpuio_cache_reads_put(void)
{
	if (atomic_dec_and_test(&requests))
		mod_delayed_work(system_long_wq, &update_work, LINGER_JIFFIES);
}

void gpuio_cache_reads_allow(bool allow)
{
	mutex_lock(&cache_lock);
	allowed = allow;
	mutex_unlock(&cache_lock);
	gpuio_cache_reads_update();
}

void gpuio_cache_reads_exit(void)
{
	cancel_delayed_work_sync(&update_work);
}
