// SPDX-License-Identifier: GPL-2.0

#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "base/compat.h"
#include "base/kprobes.h"
#include "library/bypass.h"
#include "sources/cache_reads.h"

/* Commands that follow each other then find the probes in place. */
#define LINGER_JIFFIES	(2 * HZ)
#define MAX_MAPPED_ORDER	(PMD_SHIFT - PAGE_SHIFT)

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

/* Needs RCU. */
static pgoff_t folio_pages_at(struct address_space *mapping, pgoff_t index)
{
	struct page *page = xa_load(&mapping->i_pages, index);

	if (!page || xa_is_value(page))
		return 1;
	/* The folio is not held, so its order is only a hint. */
	return 1UL << min_t(unsigned int, data_race(compound_order(page)), MAX_MAPPED_ORDER);
}

/* A fault maps the pages around it, or a whole large folio. A miss faults on them twice. */
static void count_fault(struct gpuio_thread *thread, const struct vm_fault *vmf, pgoff_t start,
			pgoff_t end)
{
	struct vm_area_struct *vma = vmf->vma;
	struct address_space *mapping = vma->vm_file->f_mapping;
	pgoff_t pages = folio_pages_at(mapping, vmf->pgoff), first = round_down(vmf->pgoff, pages);
	u32 file = hash_ptr(mapping, 32) ^ hash_long(vma->vm_start, 32);

	start = max(min(start, first), vma->vm_pgoff);
	end = min3(max(end, first + pages), vma->vm_pgoff + vma_pages(vma),
		   (pgoff_t)DIV_ROUND_UP(i_size_read(mapping->host), PAGE_SIZE));
	first = start;
	if (file == thread->faulted && start <= thread->faulted_end &&
	    end >= thread->faulted_start) {
		pages = min(end, thread->faulted_end) - max(start, thread->faulted_start);
		pages = end - start - pages;
		first = min(start, thread->faulted_start);
		end = max(end, thread->faulted_end);
	} else {
		pages = end - min(start, end);
	}
	thread->faulted = file;
	thread->faulted_start = first;
	thread->faulted_end = end;

	if (pages)
		gpuio_bypass_add(thread, &(struct gpuio_bypass){
			.path = GPUIO_ACCT_PATH_CACHE,
			.storage = gpuio_storage_of_inode(mapping->host),
			.bytes = (u64)pages << PAGE_SHIFT,
		});
}

/*
 * The windows that faults map are aligned, but for one at the start of a mapping, which may reach
 * into the second. A fault beyond its reach is taken to have come after it.
 */
static pgoff_t past_first_window(const struct vm_fault *vmf, pgoff_t start, pgoff_t end)
{
	pgoff_t reach = vmf->vma->vm_pgoff + end - start;

	return vmf->pgoff < reach ? start : max(start, reach);
}

static void note_fault(const struct vm_fault *vmf, pgoff_t start, pgoff_t last)
{
	const struct vm_area_struct *vma = vmf->vma;
	struct gpuio_thread *thread;

	rcu_read_lock();
	thread = vma->vm_flags & VM_EXEC ? NULL : reader_of(vma->vm_file);
	/* Processes pass tensors to each other through such mappings. */
	if (thread && (vma->vm_flags & (VM_SHARED | VM_WRITE)) == (VM_SHARED | VM_WRITE) &&
	    file_inode(vma->vm_file)->i_sb->s_magic == TMPFS_MAGIC)
		thread = NULL;
	if (thread && vmf->pgoff < DIV_ROUND_UP(i_size_read(file_inode(vma->vm_file)), PAGE_SIZE))
		count_fault(thread, vmf, past_first_window(vmf, start, last + 1), last + 1);
	rcu_read_unlock();
}

static int hit_map_pages(struct kprobe *probe, struct pt_regs *regs)
{
	note_fault((void *)regs_get_kernel_argument(regs, 0), regs_get_kernel_argument(regs, 1),
		   regs_get_kernel_argument(regs, 2));
	return 0;
}

/* The kernel's window is 64 KiB. Where that is one page, it does not call filemap_map_pages(). */
static int __maybe_unused hit_finish_fault(struct kprobe *probe, struct pt_regs *regs)
{
	const struct vm_fault *vmf = (void *)regs_get_kernel_argument(regs, 0);

	if (!(vmf->flags & FAULT_FLAG_WRITE))
		note_fault(vmf, vmf->pgoff, vmf->pgoff);
	return 0;
}

#define READS(first)	.enter = first, .leave = leave_read, .data_size = sizeof(struct reading)

static struct gpuio_kprobe probes[] = {
	{ GPUIO_FILEMAP_READ, READS(enter_filemap_read) },
	{ "vfs_read", READS(enter_vfs_read) },
	{ "filemap_map_pages", .hit = hit_map_pages },
#ifdef CONFIG_ARM64_64K_PAGES
	{ "finish_fault", .hit = hit_finish_fault },
#endif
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
