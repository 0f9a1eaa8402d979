// SPDX-License-Identifier: GPL-2.0
/* The double's buffer objects. VRAM comes from the BAR that standin_gpu has published. */
#include <linux/mm.h>
#include <linux/pci-p2pdma.h>
#include <linux/vmalloc.h>

#include "amdgpu.h"

int amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu(struct amdgpu_device *adev, u64 va, u64 size,
					    void *drm_priv, struct amdgpu_bo **result, u64 *offset,
					    u32 flags, bool criu)
{
	struct amdgpu_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL);

	if (!bo)
		return -ENOMEM;
	kref_init(&bo->ref);
	bo->adev = adev;
	bo->size = PAGE_ALIGN(size);
	bo->vram = flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
	bo->in_bar = bo->vram && IS_ENABLED(CONFIG_PCI_P2PDMA);
	bo->data = bo->in_bar ? pci_alloc_p2pmem(adev->pdev, bo->size) : vzalloc(bo->size);
	if (!bo->data) {
		kfree(bo);
		return -ENOMEM;
	}
	*result = bo;
	return 0;
}

static void amdgpu_bo_release(struct kref *ref)
{
	struct amdgpu_bo *bo = container_of(ref, struct amdgpu_bo, ref);

	if (bo->in_bar)
		pci_free_p2pmem(bo->adev->pdev, bo->data, bo->size);
	else
		vfree(bo->data);
	kfree(bo);
}

void amdgpu_bo_put(struct amdgpu_bo *bo)
{
	kref_put(&bo->ref, amdgpu_bo_release);
}

struct page *amdgpu_bo_page(struct amdgpu_bo *bo, u64 offset)
{
	return bo->in_bar ? virt_to_page(bo->data + offset) : vmalloc_to_page(bo->data + offset);
}

static vm_fault_t amdgpu_bo_fault(struct vm_fault *vmf)
{
	struct amdgpu_bo *bo = vmf->vma->vm_private_data;
	u64 offset = vmf->address - vmf->vma->vm_start;

	if (offset >= bo->size)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(amdgpu_bo_page(bo, offset)));
}

static void amdgpu_bo_vma_open(struct vm_area_struct *vma)
{
	struct amdgpu_bo *bo = vma->vm_private_data;

	kref_get(&bo->ref);
}

static void amdgpu_bo_vma_close(struct vm_area_struct *vma)
{
	amdgpu_bo_put(vma->vm_private_data);
}

/* Takes over the caller's reference. The flags are those of the driver's own mappings. */
void amdgpu_bo_mmap(struct amdgpu_bo *bo, struct vm_area_struct *vma)
{
	static const struct vm_operations_struct ops = {
		.open	= amdgpu_bo_vma_open,
		.close	= amdgpu_bo_vma_close,
		.fault	= amdgpu_bo_fault,
	};

	/* vm_flags_set() is missing from 6.1, and the field is const after it. */
	*(unsigned long *)&vma->vm_flags |= VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTDUMP;
	vma->vm_private_data = bo;
	vma->vm_ops = &ops;
}
