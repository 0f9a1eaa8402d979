// SPDX-License-Identifier: GPL-2.0

#include <linux/memremap.h>

#include "base/compat.h"
#include "library/buffer.h"

/* Coherent GPU memory is made of ordinary pages, in nodes that have no CPUs. */
static bool may_be_coherent(const struct page *page)
{
	return unlikely(!node_state(page_to_nid(page), N_CPU)) &&
	       gpuio_gpu_flags(GPUIO_GPU_UNKNOWN) & GPUIO_ACCT_GPU_FLAGS_COHERENT;
}

static unsigned int ask_page(unsigned long address)
{
	unsigned int answer = GPUIO_HOST_MEMORY;
	struct page *page;

	if (get_user_pages_fast_only(address, 1, FOLL_PCI_P2PDMA, &page) != 1)
		return GPUIO_NO_ANSWER;
	if (is_pci_p2pdma_page(page)) {
		rcu_read_lock();
		answer = gpuio_gpu_by_page(page);
		rcu_read_unlock();
		/* A drive's own buffer is P2P memory too. */
		if (answer == GPUIO_GPU_UNKNOWN)
			answer = GPUIO_HOST_MEMORY;
	} else if (may_be_coherent(page)) {
		answer = GPUIO_GPU_UNKNOWN;
	}
	put_page(page);
	return answer;
}

/* CUDA keeps device addresses inaccessible to the CPU, and ROCm maps them by frame number. */
static unsigned int ask_mapping(unsigned long address)
{
	unsigned int answer = GPUIO_NO_ANSWER;
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(current->mm))
		return answer;
	vma = find_vma(current->mm, address);
	if (!vma || vma->vm_start > address || !vma_is_accessible(vma) || vma->vm_flags & VM_PFNMAP)
		answer = GPUIO_GPU_UNKNOWN;
	else if (!(vma->vm_flags & (VM_IO | VM_MIXEDMAP)))
		answer = GPUIO_HOST_MEMORY;
	mmap_read_unlock(current->mm);
	return answer;
}

unsigned int gpuio_memory_at(const struct gpuio_process *process, unsigned long address,
			     bool *coherent)
{
	unsigned int answer = ask_page(address);

	*coherent = answer == GPUIO_GPU_UNKNOWN;
	if (answer == GPUIO_NO_ANSWER)
		answer = ask_mapping(address);
	return answer == GPUIO_GPU_UNKNOWN ? READ_ONCE(process->role.gpu) : answer;
}

unsigned int gpuio_buffer_locate_unbound(struct gpuio_program *program, u64 address)
{
	struct gpuio_registrations *table = &program->process->registrations;
	struct gpuio_registration found;
	unsigned int answer;
	bool coherent;

	if (gpuio_registration_find(table, GPUIO_REG_NVFS_MEMORY, address, &found))
		return found.gpu;

	answer = gpuio_memory_at(program->process, address, &coherent);
	return answer == GPUIO_NO_ANSWER ? GPUIO_GPU_UNKNOWN : answer;
}
