/* SPDX-License-Identifier: GPL-2.0 */
/* Where a file lives, and what that says about the fastpath. Nothing here sleeps. */
#ifndef GPUIO_STORAGE_H
#define GPUIO_STORAGE_H

#include <linux/types.h>

/**
 * struct gpuio_storage - The storage behind a file. All zeros if it is unknown.
 * @device: The block device, or the mount's anonymous one.
 * @filesystem: For gpuio_filesystem_name(); 0 for a raw device.
 * @no_p2pdma: Its block device refuses P2PDMA pages.
 * @stacked: Its block device is device-mapper's or a loop device.
 * @makes_bios: Its direct I/O goes through the block layer.
 * @may_skip_cache: It may serve a buffered read without the page cache, as FUSE and Lustre do.
 * @worker_reads_ahead: Its read-ahead adds to a kernel worker's read_bytes, not the reader's.
 * @nvme: Its block device is an NVMe namespace, or a part of one.
 * @unordered: It is ext4, and its mount's options lack data=ordered.
 * @other_mode: They have another data= instead.
 * @block_size: The alignment that direct I/O needs in the file, or 0.
 * @memory_align: The alignment that it needs in memory, or 0.
 */
struct gpuio_storage {
	dev_t device;
	u8 filesystem;
	u8 no_p2pdma:1;
	u8 stacked:1;
	u8 makes_bios:1;
	u8 may_skip_cache:1;
	u8 worker_reads_ahead:1;
	u8 nvme:1;
	u8 unordered:1;
	u8 other_mode:1;
	u32 block_size;
	u32 memory_align;
};

struct address_space;
struct dentry;

/* For an open file's dentry. The caller adds what the mount's options say. */
void gpuio_storage_of(struct dentry *dentry, struct address_space *mapping,
		      struct gpuio_storage *storage);

/* @filesystem is not 0. The name stays valid. */
const char *gpuio_filesystem_name(unsigned int filesystem);

#define GPUIO_FILESYSTEM_NAME_SIZE	16

#endif /* GPUIO_STORAGE_H */
