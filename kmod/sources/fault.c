// SPDX-License-Identifier: GPL-2.0

#include <linux/pagemap.h>

#include "sources/fault.h"

static pgoff_t folio_pages_at(struct address_space *mapping, pgoff_t index)
{
	struct page *page = xa_load(&mapping->i_pages, index);

	if (!page || xa_is_value(page))
		return 1;
	/* The folio is not held, so its order is only a hint. */
	return 1UL << min_t(unsigned int, data_race(compound_order(page)), PMD_SHIFT - PAGE_SHIFT);
}

static unsigned long address_of(struct vm_area_struct *vma, pgoff_t index)
{
	index = clamp(index, vma->vm_pgoff, vma->vm_pgoff + vma_pages(vma));
	return vma->vm_start + ((index - vma->vm_pgoff) << PAGE_SHIFT);
}

/* What frees a page table without the mapping's lock does it through RCU. */
static unsigned int count_mapped(const struct gpuio_fault *fault)
{
	unsigned int i, count = 0, pages = (fault->end - fault->start) >> PAGE_SHIFT;
	pmd_t pmd = READ_ONCE(*fault->vmf->pmd);
	pte_t *entries;

	if (!pmd_present(pmd))
		return 0;
	if (pmd_leaf(pmd))
		return pages;
	entries = pte_offset_kernel(&pmd, fault->start);
	for (i = 0; i < pages; i++)
		count += !!pte_present(ptep_get(entries + i));
	return count;
}

void gpuio_fault_begin(struct gpuio_fault *fault, const struct vm_fault *vmf, pgoff_t first,
		       pgoff_t last)
{
	struct vm_area_struct *vma = vmf->vma;
	struct address_space *mapping = vma->vm_file->f_mapping;
	unsigned long table = address_of(vma, vmf->pgoff) & PMD_MASK;

	/* Some kernels map the whole of a large folio. */
	first = round_down(first, folio_pages_at(mapping, first));
	last |= folio_pages_at(mapping, last) - 1;

	fault->vmf = vmf;
	fault->start = clamp(address_of(vma, first), table, table + PMD_SIZE);
	fault->end = clamp(address_of(vma, last + 1), fault->start, table + PMD_SIZE);
	fault->mapped = count_mapped(fault);
}

unsigned int gpuio_fault_new_pages(const struct gpuio_fault *fault)
{
	unsigned int mapped = count_mapped(fault);

	return mapped - min(mapped, fault->mapped);
}
