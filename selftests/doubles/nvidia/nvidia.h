/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the double of nvidia.ko, and its exports to the double of UVM. */
#ifndef NVIDIA_DOUBLE_H
#define NVIDIA_DOUBLE_H

#include <linux/kref.h>
#include <linux/list.h>
#include <linux/pci.h>

#include "abi.h"

struct nv_gpu {
	struct pci_dev *pdev;
	u8 uuid[NV_UUID_LEN];
};

/**
 * struct nv_memory - one allocation
 * @node: in the list of allocations, while it is mapped
 * @ref: held by the mapping and by each peer-to-peer page table
 * @mm: the address space that @va belongs to
 * @va: device address
 * @size: in bytes
 * @gpu: the owner, or NULL for pinned host memory
 * @data: contents
 */
struct nv_memory {
	struct list_head node;
	struct kref ref;
	struct mm_struct *mm;
	u64 va;
	u64 size;
	struct nv_gpu *gpu;
	void *data;
};

/* UvmGpuMemoryInfo as of release 535. */
struct nv_memory_info {
	u32 kind;
	u8 sysmem;
	u64 page_size;
	u8 contiguous;
	u64 address;
	u64 size;
	u8 uuid[NV_UUID_LEN];
};

/* The start of UvmGpuInfo. */
struct nv_gpu_info {
	char name[0x40];
	u8 uuid[NV_UUID_LEN];
};

struct nv_memory *nv_memory_get(u64 va);
void nv_memory_put(struct nv_memory *mem);
int nvidia_dev_get_pci_info(const u8 *uuid, struct pci_dev **pdev, u64 *dma_start, u64 *dma_limit);

u32 nvUvmInterfaceRegisterGpu(const u8 *uuid, struct pci_dev **pdev);
u32 nvUvmInterfaceGetGpuInfo(const u8 *uuid, const void *client, struct nv_gpu_info *info);
u32 nvUvmInterfaceDupMemory(void *device, u32 client, u32 memory, u32 *dup,
			    struct nv_memory_info *info);

#endif
