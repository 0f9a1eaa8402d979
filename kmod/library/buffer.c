// SPDX-License-Identifier: GPL-2.0

#include <linux/memremap.h>

#include "library/buffer.h"

/* Coherent GPU memory is made of ordinary pages, in nodes that have no CPUs. */
static bool may_be_coherent(unsigned long frame)
{
	return unlikely(READ_ONCE(gpuio_has_coherent_gpu)) && pfn_valid(frame) &&
	       !node_state(page_to_nid(pfn_to_page(frame)), N_CPU);
}

/*
 * Page tables stay while interrupts are off. get_user_pages_fast_only() would not do: some
 * kernels refuse it every P2PDMA page. Return: the frame that is mapped there, or 0.
 */
static unsigned long frame_at(unsigned long address)
{
	pgd_t *top = pgd_offset(current->mm, address), pgd = READ_ONCE(*top);
	p4d_t *fourth, p4d;
	pud_t *upper, pud;
	pmd_t pmd;
	pte_t pte;

	if (!pgd_present(pgd))
		return 0;
	fourth = p4d_offset_lockless(top, pgd, address);
	p4d = READ_ONCE(*fourth);
	if (!p4d_present(p4d))
		return 0;
	upper = pud_offset_lockless(fourth, p4d, address);
	pud = READ_ONCE(*upper);
	if (!pud_present(pud))
		return 0;
	if (pud_leaf(pud))
		return pud_pfn(pud) + PFN_DOWN(address & ~PUD_MASK);
	pmd = READ_ONCE(*pmd_offset_lockless(upper, pud, address));
	if (!pmd_present(pmd))
		return 0;
	if (pmd_leaf(pmd))
		return pmd_pfn(pmd) + PFN_DOWN(address & ~PMD_MASK);
	pte = ptep_get(pte_offset_kernel(&pmd, address));
	return pte_present(pte) ? pte_pfn(pte) : 0;
}

static unsigned int ask_page(unsigned long address)
{
	unsigned int answer = GPUIO_NO_ANSWER;
	unsigned long flags, frame;

	if (address >= TASK_SIZE_MAX)
		return GPUIO_HOST_MEMORY;
	local_irq_save(flags);
	frame = frame_at(address);
	if (frame)
		answer = gpuio_gpu_by_frame(frame);
	if (answer == GPUIO_GPU_UNKNOWN && !may_be_coherent(frame))
		answer = GPUIO_HOST_MEMORY;
	local_irq_restore(flags);
	return answer;
}

/* hipMemMap() maps the render node of the memory's GPU, or that of any GPU for host memory. */
static unsigned int gpu_of_mapping(const struct gpuio_role *role, const struct vm_area_struct *vma)
{
	const struct inode *node = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	unsigned int gpu;

	if (!node || !S_ISCHR(node->i_mode))
		return GPUIO_GPU_UNKNOWN;
	gpu = gpuio_gpu_by_node(node->i_rdev);
	return READ_ONCE(role->memory) & gpuio_gpu_bit(gpu) ? gpu : GPUIO_GPU_UNKNOWN;
}

/*
 * CUDA keeps device addresses inaccessible to the CPU, and ROCm maps them by frame number. With a
 * coherent GPU, any other page may turn out to be that GPU's when it is first touched.
 */
static unsigned int ask_mapping(const struct gpuio_role *role, unsigned long address)
{
	unsigned int answer = GPUIO_NO_ANSWER;
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(current->mm))
		return answer;
	vma = find_vma(current->mm, address);
	if (!vma || vma->vm_start > address)
		answer = GPUIO_GPU_UNKNOWN;
	else if (!vma_is_accessible(vma) || vma->vm_flags & VM_PFNMAP)
		answer = gpu_of_mapping(role, vma);
	else if (!(vma->vm_flags & (VM_IO | VM_MIXEDMAP)) && !READ_ONCE(gpuio_has_coherent_gpu))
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
		answer = ask_mapping(&process->role, address);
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
