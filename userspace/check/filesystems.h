/* SPDX-License-Identifier: GPL-2.0 */
/* Which fastpaths each filesystem has. */
#ifndef GPUIO_FILESYSTEMS_H
#define GPUIO_FILESYSTEMS_H

#include "symbols.h"

/* I/O falls back only if every fastpath that its library could take is blocked. */
enum fastpath {
	BY_NVFS = 1 << 0,
	BY_P2PDMA = 1 << 1,
	/* cuFile's own, in user space. */
	BY_RDMA = 1 << 2,
	BY_AIS = 1 << 3,
	/* Direct I/O into peer-to-peer memory, with no library. */
	BY_KERNEL = 1 << 4,

	BY_CUFILE = BY_NVFS | BY_P2PDMA | BY_RDMA,
	BY_PEER_MEMORY = BY_P2PDMA | BY_AIS | BY_KERNEL,
	BY_ANY = BY_CUFILE | BY_AIS | BY_KERNEL,
};

/**
 * struct filesystem - A type of filesystem
 * @type: as the kernel names it
 * @fastpaths: enum fastpath
 * @section: of its keys in cufile.json, or ""
 * @hooks: what its client needs for nvidia-fs; 0 if that is a matter of the drive's driver
 */
struct filesystem {
	const char *type;
	unsigned int fastpaths;
	const char *section;
	enum feature hooks;
};

/* Never NULL. A type that is not listed has no fastpath; "" is a raw device, or not known. */
const struct filesystem *filesystem_named(const char *type);

#endif
