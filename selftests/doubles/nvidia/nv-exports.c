// SPDX-License-Identifier: GPL-2.0
/*
 * What nvidia.ko exports to UVM and to nvidia-fs.
 *
 * The "physical" and "DMA" address of GPU memory is its kernel address, which
 * is all that nvfs-disk needs. Pages are never revoked: a page table keeps
 * freed memory alive.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "nv-p2p.h"
#include "nvidia.h"

struct nv_pin {
	struct nvidia_p2p_page_table table;
	struct nv_memory *mem;
	struct nvidia_p2p_page pages[];
};

static u8 mig;
module_param(mig, byte, 0644);
MODULE_PARM_DESC(mig, "The MIG instance that processes get on each GPU, or 0 for the whole");

static bool no_pinning;
module_param(no_pinning, bool, 0644);
MODULE_PARM_DESC(no_pinning, "Refuse to pin memory for peers, as a GPU without GPUDirect RDMA does");

/* From release 550 on, UVM is told an instance's own UUID, which shows nowhere in /proc. */
static void uuid_for_uvm(u8 *to, const u8 *gpu)
{
	int i;

	for (i = 0; i < NV_UUID_LEN; i++)
		to[i] = mig ? gpu[NV_UUID_LEN - 1 - i] ^ mig : gpu[i];
}

u32 nvUvmInterfaceGetGpuInfo(const u8 *uuid, const void *client, struct nv_gpu_info *info)
{
	strscpy(info->name, "Stand-in GPU", sizeof(info->name));
	uuid_for_uvm(info->uuid, uuid);
	return NV_OK;
}
EXPORT_SYMBOL_GPL(nvUvmInterfaceGetGpuInfo);

u32 nvUvmInterfaceRegisterGpu(const u8 *uuid, struct pci_dev **pdev)
{
	u64 start, limit;

	if (nvidia_dev_get_pci_info(uuid, pdev, &start, &limit))
		return NV_ERR_INVALID_ARGUMENT;
	return NV_OK;
}
EXPORT_SYMBOL_GPL(nvUvmInterfaceRegisterGpu);

u32 nvUvmInterfaceDupMemory(void *device, u32 client, u32 memory, u32 *dup,
			    struct nv_memory_info *info)
{
	struct nv_memory *mem = nv_memory_get((u64)memory << NV_ALLOC_SHIFT);

	if (!mem)
		return NV_ERR_INVALID_ARGUMENT;
	*dup = memory;
	*info = (struct nv_memory_info){ .sysmem = !mem->gpu, .size = mem->size };
	/* Even host memory names a GPU: the one that it was allocated through. */
	uuid_for_uvm(info->uuid, mem->gpu ? mem->gpu->uuid : device);
	nv_memory_put(mem);
	return NV_OK;
}
EXPORT_SYMBOL_GPL(nvUvmInterfaceDupMemory);

int nvidia_p2p_free_page_table(struct nvidia_p2p_page_table *table)
{
	struct nv_pin *pin = container_of(table, struct nv_pin, table);

	nv_memory_put(pin->mem);
	kfree(table->pages);
	kfree(pin);
	return 0;
}
EXPORT_SYMBOL_GPL(nvidia_p2p_free_page_table);

int nvidia_p2p_get_pages(u64 token, u32 va_space, u64 va, u64 length,
			 struct nvidia_p2p_page_table **table, void (*revoke)(void *), void *data)
{
	struct nv_memory *mem = nv_memory_get(va);
	u32 i, entries = length / SZ_64K;
	struct nv_pin *pin = NULL;

	if (!mem)
		return -EINVAL;
	if (mem->gpu && !no_pinning && va + length <= mem->va + mem->size)
		pin = kzalloc(struct_size(pin, pages, entries), GFP_KERNEL);
	if (!pin) {
		nv_memory_put(mem);
		return -EINVAL;
	}

	pin->mem = mem;
	pin->table.page_size = NVIDIA_P2P_PAGE_SIZE_64KB;
	pin->table.entries = entries;
	pin->table.gpu_uuid = mem->gpu->uuid;
	pin->table.pages = kcalloc(entries, sizeof(*pin->table.pages), GFP_KERNEL);
	if (!pin->table.pages) {
		nvidia_p2p_free_page_table(&pin->table);
		return -ENOMEM;
	}
	for (i = 0; i < entries; i++) {
		pin->pages[i].physical_address = (u64)mem->data + va - mem->va + (u64)i * SZ_64K;
		pin->table.pages[i] = &pin->pages[i];
	}
	*table = &pin->table;
	return 0;
}
EXPORT_SYMBOL_GPL(nvidia_p2p_get_pages);

int nvidia_p2p_put_pages(u64 token, u32 va_space, u64 va, struct nvidia_p2p_page_table *table)
{
	return nvidia_p2p_free_page_table(table);
}
EXPORT_SYMBOL_GPL(nvidia_p2p_put_pages);

int nvidia_p2p_dma_map_pages(struct pci_dev *peer, struct nvidia_p2p_page_table *table,
			     struct nvidia_p2p_dma_mapping **mapping)
{
	*mapping = kzalloc(sizeof(**mapping), GFP_KERNEL);
	if (!*mapping)
		return -ENOMEM;
	(*mapping)->entries = table->entries;
	(*mapping)->dma_addresses = (u64 *)table->pages[0];
	return 0;
}
EXPORT_SYMBOL_GPL(nvidia_p2p_dma_map_pages);

int nvidia_p2p_free_dma_mapping(struct nvidia_p2p_dma_mapping *mapping)
{
	kfree(mapping);
	return 0;
}
EXPORT_SYMBOL_GPL(nvidia_p2p_free_dma_mapping);

int nvidia_p2p_dma_unmap_pages(struct pci_dev *peer, struct nvidia_p2p_page_table *table,
			       struct nvidia_p2p_dma_mapping *mapping)
{
	return nvidia_p2p_free_dma_mapping(mapping);
}
EXPORT_SYMBOL_GPL(nvidia_p2p_dma_unmap_pages);
