/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's GPUs. Lookups take no lock and work in any context. */
#ifndef GPUIO_GPU_H
#define GPUIO_GPU_H

#include <linux/pci.h>
#include <linux/rcupdate.h>

#include "base/core.h"

#define GPUIO_MAX_GPUS		64
#define GPUIO_GPU_UNKNOWN	GPUIO_MAX_GPUS
/* In a set that has a bit for each. */
#define GPUIO_ALL_GPUS		U64_MAX
/* Where a buffer may be instead. */
#define GPUIO_HOST_MEMORY	(GPUIO_GPU_UNKNOWN + 1)
#define GPUIO_MAX_GPU_NAMES	32
#define GPUIO_UUID_SIZE		16

/**
 * struct gpuio_gpu_names - What a vendor's driver calls a GPU. User space supplies these.
 * @uuid: All zeros if it is not known.
 * @nr_nodes: Entries in @nodes.
 * @nr_kfd_ids: Entries in @kfd_ids.
 * @nodes: Its character devices.
 * @kfd_ids: Its IDs in AMD's KFD, one for each partition.
 */
struct gpuio_gpu_names {
	u8 uuid[GPUIO_UUID_SIZE];
	unsigned int nr_nodes;
	unsigned int nr_kfd_ids;
	dev_t nodes[GPUIO_MAX_GPU_NAMES];
	u32 kfd_ids[GPUIO_MAX_GPU_NAMES];
};

/**
 * struct gpuio_gpu - A GPU. Its entry outlives the device.
 * @pdev: Held while it is present, else NULL. Follow it only under RCU.
 * @address: domain << 32 | bus << 8 | devfn.
 * @vendor: Its PCI vendor ID.
 * @device: Its PCI device ID.
 * @coherent: Its memory is system memory.
 * @pci: Its address as sysfs spells it.
 * @names: A lookup that races with a change may miss.
 */
struct gpuio_gpu {
	struct pci_dev *pdev;
	u64 address;
	u16 vendor;
	u16 device;
	bool coherent;
	char pci[20];
	struct gpuio_gpu_names names;
};

/**
 * struct gpuio_bars - Where the GPUs' memory lies.
 * @rcu: For replacing the table.
 * @bar: Ends with an entry that holds every address and names no GPU.
 * @bar.start: A physical address.
 * @bar.last: The offset of its last byte.
 * @bar.gpu: Whose it is.
 */
struct gpuio_bars {
	struct rcu_head rcu;
	struct gpuio_bar {
		u64 start;
		u64 last;
		unsigned int gpu;
	} bar[];
};

extern struct gpuio_bars __rcu *gpuio_bars;
extern bool gpuio_has_coherent_gpu;
/* A bit for each major number, modulo 64, that a GPU's node has ever had. */
extern u64 gpuio_node_majors;

static inline bool gpuio_may_be_gpu_node(dev_t node)
{
	return READ_ONCE(gpuio_node_majors) >> MAJOR(node) % 64 & 1;
}

/* @gpu may be GPUIO_GPU_UNKNOWN, and is then any. */
static inline u64 gpuio_gpu_bit(unsigned int gpu)
{
	return gpu < GPUIO_MAX_GPUS ? BIT_ULL(gpu) : GPUIO_ALL_GPUS;
}

/* These return a GPU's number, or GPUIO_GPU_UNKNOWN. */
unsigned int gpuio_gpu_by_pdev(const void *pdev);
unsigned int gpuio_gpu_by_address(u64 address);
unsigned int gpuio_gpu_by_uuid(const u8 *uuid);
unsigned int gpuio_gpu_by_node(dev_t node);
unsigned int gpuio_gpu_by_kfd_id(u32 id);

/* Needs RCU, or preemption off. */
static inline unsigned int gpuio_gpu_by_frame(unsigned long frame)
{
	const struct gpuio_bar *bar;
	u64 address = PFN_PHYS(frame);

	bar = rcu_dereference_check(gpuio_bars, rcu_read_lock_any_held())->bar;
	while (address - bar->start > bar->last)
		bar++;
	return bar->gpu;
}

#define gpuio_gpu_by_page(page)	gpuio_gpu_by_frame(page_to_pfn(page))

/* Return: NULL past the last. Numbers have no holes. */
const struct gpuio_gpu *gpuio_gpu(unsigned int number);

/* An enum gpuio_acct_gpu_flags; for GPUIO_GPU_UNKNOWN, what is true of any GPU. */
u32 gpuio_gpu_flags(unsigned int number);

/* They replace the earlier ones. Sleeps. */
void gpuio_gpu_set_names(unsigned int number, const struct gpuio_gpu_names *names);

int gpuio_gpus_init(void);
void gpuio_gpus_exit(void);

#endif /* GPUIO_GPU_H */
