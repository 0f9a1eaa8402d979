/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Inside the double of amdgpu.ko. Functions that are probed have the driver's
 * names, arguments and linkage. It is built three times:
 *
 *   current   kfd_ais_rw_file() with five arguments
 *   early     AIS_EARLY: with four, as first released
 *   mainline  AIS_ABSENT: no AIS at all
 */
#ifndef AMD_DOUBLE_H
#define AMD_DOUBLE_H

#include <linux/pci.h>

#include "abi.h"

struct amdgpu_device {
	struct device *dev;
	struct pci_dev *pdev;
};

/**
 * struct amdgpu_bo - one allocation
 * @ref: held by its handle, its mappings and running transfers
 * @adev: its GPU
 * @size: in bytes
 * @vram: whether it was asked for as GPU memory
 * @in_bar: whether @data lies in the GPU's BAR; without P2PDMA it is vmalloc memory
 * @data: contents
 */
struct amdgpu_bo {
	struct kref ref;
	struct amdgpu_device *adev;
	u64 size;
	bool vram;
	bool in_bar;
	void *data;
};

int kfd_topology_init(void);
void kfd_topology_exit(void);
struct amdgpu_device *kfd_gpu(u32 gpu_id);

int amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu(struct amdgpu_device *adev, u64 va, u64 size,
					    void *drm_priv, struct amdgpu_bo **bo, u64 *offset,
					    u32 flags, bool criu);
void amdgpu_bo_put(struct amdgpu_bo *bo);
struct page *amdgpu_bo_page(struct amdgpu_bo *bo, u64 offset);
void amdgpu_bo_mmap(struct amdgpu_bo *bo, struct vm_area_struct *vma);

#ifdef AIS_EARLY
int kfd_ais_rw_file(struct amdgpu_device *adev, struct amdgpu_bo *bo, struct ais_in *in,
		    u64 *size_copied);
#else
int kfd_ais_rw_file(struct amdgpu_device *adev, struct amdgpu_bo *bo, struct ais_in *in,
		    void *process_device, u64 *size_copied);
#endif

#endif
