/* SPDX-License-Identifier: GPL-2.0 */
/* What only the kernel's symbols show. */
#ifndef GPUIO_SYMBOLS_H
#define GPUIO_SYMBOLS_H

#include <stdbool.h>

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
	FEATURE_SCATEFS_HOOKS = 1 << 12,
	FEATURE_KPROBES = 1 << 13,
	FEATURE_UPROBES = 1 << 14,
	FEATURE_HIDDEN_SYMBOLS = 1 << 15,
};

/* Whether it is known to be absent. The symbols are read again only if the modules changed. */
bool machine_lacks(enum feature feature);

#endif
