/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel, the drivers and the GPUs offer. None of it needs the module. */
#ifndef GPUIO_MACHINE_H
#define GPUIO_MACHINE_H

#include "route.h"
#include "volume.h"

#define MAX_GPUS	64

enum vendor {
	VENDOR_NVIDIA = 1,
	VENDOR_AMD = 2,
	/* Some other device with peer-to-peer memory. Only the kernel's conditions are known. */
	VENDOR_OTHER = 4,
};

/**
 * struct gpu_facts - A GPU
 * @pci: its address
 * @vendors: who made it or whose driver has it
 * @p2p_memory: its driver has registered its memory for P2PDMA
 * @ais_ready: KFD says that AIS is set up for it
 * @apu: KFD gives it CPU cores
 * @virtual_function: of SR-IOV, as far as the host can tell
 * @coherent: it is Grace's, whose memory is the system's too
 * @translated: an IOMMU translates its addresses
 */
struct gpu_facts {
	char pci[24];
	unsigned int vendors;
	bool p2p_memory;
	bool ais_ready;
	bool apu;
	bool virtual_function;
	bool coherent;
	bool translated;
};

/**
 * struct machine - What is cheap to find out
 * @gpus: by address
 * @gpu_count: how many
 * @nvidia: its driver is loaded
 * @proprietary: and is not the open one
 * @static_bar: and was given RMForceStaticBar1
 * @nvidia_fs: that module is loaded
 * @amdgpu: likewise
 * @virtual: it runs under a hypervisor
 */
struct machine {
	struct gpu_facts gpus[MAX_GPUS];
	size_t gpu_count;
	bool nvidia;
	bool proprietary;
	bool static_bar;
	bool nvidia_fs;
	bool amdgpu;
	bool virtual;
};

/* At most a second old, and valid until the next call. */
const struct machine *machine_get(void);

/* Ours, as they are now; likewise. */
const struct mounts *machine_mounts(void);

/* What only the kernel's symbols show. */
enum feature {
	FEATURE_NVME_HOOKS = 1 << 0,
	FEATURE_NVME_RDMA_HOOKS = 1 << 1,
	FEATURE_NFS_HOOKS = 1 << 2,
	FEATURE_LUSTRE_HOOKS = 1 << 3,
	FEATURE_BEEGFS_HOOKS = 1 << 4,
	FEATURE_SCSI_HOOKS = 1 << 5,
	FEATURE_VENDOR_DISK_HOOKS = 1 << 6,
	FEATURE_ANY_HOOKS = 1 << 7,
	FEATURE_AIS = 1 << 8,
	FEATURE_AIS_STACKS = 1 << 9,
	FEATURE_P2PDMA = 1 << 10,
	FEATURE_P2PDMA_MAPPING = 1 << 11,
};

/* Whether it is known to be absent. The symbols are read again only if the modules changed. */
bool machine_lacks(enum feature feature);

bool kernel_is_before(int major, int minor);

/* Whether its DMA layer cannot map a program's peer-to-peer memory for a drive. */
bool kernel_predates_p2pdma_io(void);

#endif
