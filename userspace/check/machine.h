/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel, the drivers and the GPUs offer. None of it needs the module. */
#ifndef GPUIO_MACHINE_H
#define GPUIO_MACHINE_H

#include "mount_table.h"
#include "route.h"
#include "symbols.h"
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
 * @static_bar: and maps all of a GPU's memory in BAR1, if that is large enough
 * @uncached_bar: and does not map BAR1 write-combined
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
	bool uncached_bar;
	bool nvidia_fs;
	bool amdgpu;
	bool virtual;
};

/* At most a second old, and valid until the next call. */
const struct machine *machine_get(void);

bool kernel_is_before(int major, int minor);

/* Whether its DMA layer cannot map a program's peer-to-peer memory for a drive. */
bool kernel_predates_p2pdma_io(void);

#endif
