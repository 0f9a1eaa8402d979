/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many pages a fault on a file maps. The kernel leaves out those that are not ready or are
 * mapped already, and tells nobody, so the page table is read before and after.
 */
#ifndef GPUIO_FAULT_H
#define GPUIO_FAULT_H

#include <linux/mm.h>

/**
 * struct gpuio_fault - A fault that is about to map pages.
 * @vmf: The kernel's. Its caller holds the mapping's lock.
 * @start: The first address that it may map.
 * @end: The one after the last, in the same page table.
 * @mapped: How many of those pages were mapped before.
 */
struct gpuio_fault {
	const struct vm_fault *vmf;
	unsigned long start;
	unsigned long end;
	unsigned int mapped;
};

/* Both need RCU. @first and @last are the file's pages that the kernel was asked to map. */
void gpuio_fault_begin(struct gpuio_fault *fault, const struct vm_fault *vmf, pgoff_t first,
		       pgoff_t last);
unsigned int gpuio_fault_new_pages(const struct gpuio_fault *fault);

#endif /* GPUIO_FAULT_H */
