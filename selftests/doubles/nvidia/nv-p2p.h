/* SPDX-License-Identifier: GPL-2.0 */
/* The part of NVIDIA's peer-to-peer interface that nvidia-fs compiles against. */
#ifndef NVIDIA_DOUBLE_P2P_H
#define NVIDIA_DOUBLE_P2P_H

#include <linux/types.h>

#define NVIDIA_P2P_PAGE_SIZE_64KB				1
#define NVIDIA_P2P_PAGE_TABLE_VERSION_COMPATIBLE(table)		(!!(table))
#define NVIDIA_P2P_DMA_MAPPING_VERSION_COMPATIBLE(mapping)	(!!(mapping))

#define nvidia_p2p_page_table_t		struct nvidia_p2p_page_table
#define nvidia_p2p_dma_mapping_t	struct nvidia_p2p_dma_mapping

struct pci_dev;

struct nvidia_p2p_page {
	u64 physical_address;
};

struct nvidia_p2p_page_table {
	u32 version;
	u32 page_size;
	u32 entries;
	struct nvidia_p2p_page **pages;
	u8 *gpu_uuid;
};

struct nvidia_p2p_dma_mapping {
	u32 entries;
	u64 *dma_addresses;
};

int nvidia_p2p_get_pages(u64 token, u32 va_space, u64 va, u64 length,
			 struct nvidia_p2p_page_table **table, void (*revoke)(void *), void *data);
int nvidia_p2p_put_pages(u64 token, u32 va_space, u64 va, struct nvidia_p2p_page_table *table);
int nvidia_p2p_free_page_table(struct nvidia_p2p_page_table *table);
int nvidia_p2p_dma_map_pages(struct pci_dev *peer, struct nvidia_p2p_page_table *table,
			     struct nvidia_p2p_dma_mapping **mapping);
int nvidia_p2p_dma_unmap_pages(struct pci_dev *peer, struct nvidia_p2p_page_table *table,
			       struct nvidia_p2p_dma_mapping *mapping);
int nvidia_p2p_free_dma_mapping(struct nvidia_p2p_dma_mapping *mapping);

#endif
