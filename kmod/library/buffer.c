// SPDX-License-Identifier: GPL-2.0

#include <linux/fdtable.h>
#include <linux/memremap.h>

#include "../compat.h"
#include "../task.h"
#include "buffer.h"

/* Internal answers: not host memory, and no answer at all. */
#define DEVICE_MEMORY	(GPUIO_HOST_MEMORY + 1)
#define NO_ANSWER	(GPUIO_HOST_MEMORY + 2)

static unsigned int ask_page(unsigned long address)
{
	unsigned int answer = GPUIO_HOST_MEMORY;
	struct page *page;

	if (get_user_pages_fast_only(address, 1, FOLL_PCI_P2PDMA, &page) != 1)
		return NO_ANSWER;
	if (is_pci_p2pdma_page(page)) {
		rcu_read_lock();
		answer = gpuio_gpu_by_page(page);
		rcu_read_unlock();
	} else if (is_zone_device_page(page)) {
		answer = GPUIO_GPU_UNKNOWN;
	}
	put_page(page);
	return answer;
}

/* CUDA keeps device addresses inaccessible to the CPU, and ROCm maps them by frame number. */
static unsigned int ask_mapping(unsigned long address)
{
	unsigned int answer = GPUIO_GPU_UNKNOWN;
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(current->mm))
		return answer;
	vma = find_vma(current->mm, address);
	if (!vma || vma->vm_start > address || !vma_is_accessible(vma) || vma->vm_flags & VM_PFNMAP)
		answer = DEVICE_MEMORY;
	else if (!(vma->vm_flags & (VM_IO | VM_MIXEDMAP)))
		answer = GPUIO_HOST_MEMORY;
	mmap_read_unlock(current->mm);
	return answer;
}

/* Return: nonzero at a second GPU. */
static int note_gpu_file(const void *data, struct file *file, unsigned int fd)
{
	const struct inode *inode = file_inode(file);
	unsigned int gpu, *only = (unsigned int *)data;

	gpu = S_ISCHR(inode->i_mode) ? gpuio_gpu_by_node(inode->i_rdev) : GPUIO_GPU_UNKNOWN;
	if (gpu == GPUIO_GPU_UNKNOWN)
		return 0;
	if (*only != GPUIO_GPU_UNKNOWN && *only != gpu)
		return 1;
	*only = gpu;
	return 0;
}

static unsigned int only_open_gpu(void)
{
	unsigned int only = GPUIO_GPU_UNKNOWN;

	return iterate_fd(current->files, 0, note_gpu_file, &only) ? GPUIO_GPU_UNKNOWN : only;
}

unsigned int gpuio_buffer_locate(struct gpuio_thread *thread, u64 address)
{
	struct gpuio_objects *objects = &thread->process->objects;
	struct gpuio_buffer_memo *memo = &thread->call.memo;
	struct gpuio_object object;
	unsigned int answer;

	if (gpuio_object_find(objects, GPUIO_OBJECT_BINDING, address, &object) ||
	    gpuio_object_find(objects, GPUIO_OBJECT_NVFS_MEMORY, address, &object))
		return object.gpu;

	answer = ask_page(address);
	if (answer == NO_ANSWER)
		answer = ask_mapping(address);
	if (answer != DEVICE_MEMORY)
		return answer;

	if (memo->address != address || !time_in_range(jiffies, memo->until - HZ / 10, memo->until))
		*memo = (struct gpuio_buffer_memo){ address, jiffies + HZ / 10, only_open_gpu() };
	return memo->gpu;
}
