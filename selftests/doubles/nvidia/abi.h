/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the doubles of libcuda.so.1, nvidia.ko and nvidia-uvm.ko share.
 *
 * The UVM requests have the numbers and layouts of driver releases 555 to 580.
 * Allocation is the doubles' own: mapping /dev/nvidiaN at file offset VA makes
 * memory of GPU N for the device address VA, and /dev/nvidiactl does the same
 * for pinned host memory.
 */
#ifndef NVIDIA_DOUBLE_ABI_H
#define NVIDIA_DOUBLE_ABI_H

#include <linux/types.h>

#define NV_MAX_GPUS		8
#define NV_UUID_LEN		16

/* Allocations start on 2 MiB boundaries, so the address makes a 32-bit handle. */
#define NV_ALLOC_SHIFT		21
#define NV_HANDLE(va)		((__u32)((va) >> NV_ALLOC_SHIFT))

#define NV_OK			0
#define NV_ERR_INVALID_ARGUMENT	0x1f

#define UVM_REGISTER_GPU_VASPACE	25
#define UVM_MAP_EXTERNAL_ALLOCATION	33
#define UVM_FREE			34
#define UVM_REGISTER_GPU		37
#define UVM_UNMAP_EXTERNAL		66
#define UVM_CREATE_EXTERNAL_RANGE	73

#define UVM_MAX_GPUS		256

struct uvm_map_params {
	__u64 base;
	__u64 length;
	__u64 offset;
	struct {
		__u8 uuid[NV_UUID_LEN];
		__u32 attributes[5];
	} gpus[UVM_MAX_GPUS];
	__u64 nr_gpus;
	__s32 control_fd;
	__u32 client;
	__u32 memory;
	__u32 status;
};

/* For UVM_CREATE_EXTERNAL_RANGE and UVM_FREE. */
struct uvm_range_params {
	__u64 base;
	__u64 length;
	__u32 status;
};

struct uvm_unmap_params {
	__u64 base;
	__u64 length;
	__u8 uuid[NV_UUID_LEN];
	__u32 status;
};

struct uvm_register_params {
	__u8 uuid[NV_UUID_LEN];
	__u8 numa_enabled;
	__s32 numa_node;
	__s32 control_fd;
	__u32 client;
	__u32 partition;
	__u32 status;
};

/* A process asks this once for each GPU on which it makes a context. */
struct uvm_va_space_params {
	__u8 uuid[NV_UUID_LEN];
	__s32 control_fd;
	__u32 client;
	__u32 va_space;
	__u32 status;
};

/* Asks /dev/nvidiaN which GPU it is. */
#define NV_DOUBLE_IDENTIFY	_IOR('F', 0, struct nv_identity)

struct nv_identity {
	__u8 uuid[NV_UUID_LEN];
	__u32 domain;
	__u32 bus;
	__u32 slot;
};

#endif
