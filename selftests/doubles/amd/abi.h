/* SPDX-License-Identifier: GPL-2.0 */
/* What the doubles of amdgpu.ko and libhipfile share: KFD's requests, and AIS as in amdgpu DKMS. */
#ifndef AMD_DOUBLE_ABI_H
#define AMD_DOUBLE_ABI_H

#include <linux/kfd_ioctl.h>

/* KFD's IDs are hashes; the double's follow the order of the PCI addresses. */
#define DOUBLE_GPU_ID(index)	(0xa000 + (index))

#define AIS_READ	1
#define AIS_WRITE	2

struct ais_in {
	__u64 handle;
	__u64 handle_offset;
	__s64 file_offset;
	__u64 size;
	__u32 op;
	__s32 fd;
};

struct ais_out {
	__u64 size_copied;
	__s32 status;
	__s32 pad;
};

union ais_args {
	struct ais_in in;
	struct ais_out out;
};

#define AIS_IOCTL	_IOWR('K', 0x87, union ais_args)

#endif
