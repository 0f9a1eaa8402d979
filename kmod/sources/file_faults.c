// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <linux/mm.h>

#include "sources/file_faults.h"
#include "sources/file_op.h"

/* Return: the current task's entry, if this is a mapping of its own whose faults may count. */
static __always_inline struct gpuio_thread *thread_of(const struct vm_area_struct *vma)
{
	if (!vma->vm_file || vma->vm_flags & VM_EXEC || vma->vm_mm != current->mm)
		return NULL;
	/* Processes pass tensors to each other through such mappings. */
	if ((vma->vm_flags & (VM_SHARED | VM_WRITE)) == (VM_SHARED | VM_WRITE) &&
	    file_inode(vma->vm_file)->i_sb->s_magic == TMPFS_MAGIC)
		return NULL;
	return gpuio_hooked_thread(vma->vm_file);
}

/* A fault maps nothing if another thread was first, and then its notes stay behind. */
static bool is_noted(const struct gpuio_thread_io *io, const struct file *file)
{
	return io->fault_mapping == file->f_mapping &&
	       io->fault_number == current->maj_flt + current->min_flt;
}

/*
 * Only a fault that goes through this can make storage move anything. It comes again after a wait,
 * and on Lustre with a lock from the server.
 */
void gpuio_hit_cache_fault(struct gpuio_regs *regs)
{
	const struct vm_fault *vmf = (void *)gpuio_argument(regs, 0);
	struct gpuio_thread *thread = thread_of(vmf->vma);
	struct file *file = vmf->vma->vm_file;
	const struct gpuio_open_file *open;
	struct gpuio_thread_io *io;

	if (!thread || (is_noted(&thread->io, file) && thread->io.fault_page == vmf->pgoff))
		return;
	open = gpuio_open_file(thread, file, GPUIO_NAME_NEVER);
	io = &thread->io;
	io->fault_mapping = file->f_mapping;
	io->fault_number = current->maj_flt + current->min_flt;
	io->fault_page = vmf->pgoff;
	io->fault_file_time = open->entry ? READ_ONCE(open->entry->io_time) : 0;
	io->fault_start = gpuio_now();
	io->fault_pages = gpuio_known_pages(open, file);
	io->fault_read_bytes = gpuio_own_read_bytes();
}

static struct gpuio_key fault_route(const struct gpuio_thread *thread, bool write)
{
	return gpuio_route_via(gpuio_bypass_route(thread, write), GPUIO_ACCT_VIA_FAULT);
}

/* @is_fault: these are the pages that the program has touched, and not their neighbours. */
static noinline void count_mapped(struct gpuio_thread *thread, struct file *file, u64 bytes,
				  bool write, bool is_fault)
{
	struct gpuio_key route = fault_route(thread, write);
	struct gpuio_result result = { .bytes = bytes };
	struct gpuio_thread_io *io = &thread->io;
	struct gpuio_fetched fetched = {};

	if (is_noted(io, file)) {
		fetched = (struct gpuio_fetched){
			gpuio_own_read_bytes() - io->fault_read_bytes, io->fault_start,
			io->fault_pages, READ_ONCE(io->fault_mapping->nrpages),
		};
		io->fault_read_bytes += fetched.bytes;
		result.start = io->fault_start;
	}
	if (!write) {
		result.cached = bytes - gpuio_bytes_from_storage(thread->open.entry, bytes,
								 &fetched);
		result.fetched = fetched.bytes;
	}
	if (!is_fault) {
		gpuio_op_count_pages(thread, route, bytes, result.cached, result.fetched);
		return;
	}
	io->fault_mapping = NULL;
	gpuio_file_note_size(thread->open.entry, file);
	gpuio_op_count(route, thread->open.entry, io->fault_file_time, &result);
}

/* Nearly all calls are for a neighbour that has long been in the cache. */
static __always_inline void count(const struct vm_area_struct *vma, u64 bytes, bool write,
				  bool is_fault)
{
	struct gpuio_transfer transfer = { vma->vm_file, 0, bytes, write };
	struct gpuio_thread *thread = thread_of(vma);
	const struct gpuio_file *entry;

	if (!thread || !gpuio_is_bypass(thread, &transfer))
		return;
	entry = thread->open.entry;
	if (is_fault || write || is_noted(&thread->io, transfer.file) ||
	    (entry && READ_ONCE(entry->ahead)))
		count_mapped(thread, transfer.file, bytes, write, is_fault);
	else
		gpuio_op_count_pages(thread, fault_route(thread, false), bytes, bytes, 0);
}

void gpuio_hit_set_ptes(struct gpuio_regs *regs)
{
	const struct vm_fault *vmf = (void *)gpuio_argument(regs, 0);
	bool touched;
	u64 bytes = (u64)gpuio_ptes_set(regs, &touched) << PAGE_SHIFT;

	/*
	 * A write to a private mapping reads the page, to copy it. One to a shared mapping is
	 * counted below, but makes all of a large folio writable.
	 */
	if (bytes && !(vmf->flags & FAULT_FLAG_WRITE && vmf->vma->vm_flags & VM_SHARED))
		count(vmf->vma, bytes, false, touched);
	else if (bytes > PAGE_SIZE)
		count(vmf->vma, bytes - PAGE_SIZE, true, false);
}

void gpuio_hit_set_pmd(struct gpuio_regs *regs)
{
#ifdef GPUIO_SET_PMD
	const struct vm_area_struct *vma = gpuio_pmd_vma(regs);

	if (vma)
		count(vma, PMD_SIZE, false, true);
#endif
}

/* At the first write to a page of a shared mapping, and at the first after each writeback. */
void gpuio_hit_dirty_page(struct gpuio_regs *regs)
{
	const struct vm_fault *vmf = (void *)gpuio_argument(regs, 0);

	count(vmf->vma, PAGE_SIZE, true, true);
}
