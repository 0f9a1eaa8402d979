/* SPDX-License-Identifier: GPL-2.0 */
/* Where a file lives, and what that says about the fastpath. Nothing here sleeps. */
#ifndef GPUIO_STORAGE_H
#define GPUIO_STORAGE_H

#include <linux/types.h>

/**
 * struct gpuio_storage - The storage behind a file. All zeros if it is unknown.
 * @device: The block device, or the mount's anonymous one.
 * @filesystem: For gpuio_filesystem_name(); 0 for a raw device.
 * @direct: The file is open with O_DIRECT.
 * @slow_filesystem: Its filesystem has no fastpath with any driver.
 * @no_p2pdma: Its block device refuses P2PDMA pages.
 * @stacked: Its block device is device-mapper's or a loop device.
 * @user_space: The program does the I/O itself, as by RDMA.
 * @nvme: Its block device is an NVMe namespace, or a part of one.
 * @bad_options: The library refuses its mount's options. Set for a handle alone.
 * @block_size: The alignment that direct I/O needs in the file, or 0.
 * @memory_align: The alignment that it needs in memory, or 0.
 */
struct gpuio_storage {
	dev_t device;
	u8 filesystem;
	u8 direct:1;
	u8 slow_filesystem:1;
	u8 no_p2pdma:1;
	u8 stacked:1;
	u8 user_space:1;
	u8 nvme:1;
	u8 bad_options:1;
	u32 block_size;
	u32 memory_align;
};

/* For a file of the current task's, less what its device says. False if @fd is not open. */
bool gpuio_storage_of(int fd, struct gpuio_storage *storage);

struct file;

/* The same for a file that is held, with all that a handle needs. */
void gpuio_storage_of_file(struct file *file, struct gpuio_storage *storage);

struct super_block;

/* Return: for gpuio_filesystem_name(), or 0 if there are too many types. */
unsigned int gpuio_filesystem_of(const struct super_block *sb);

/* @filesystem is not 0. The name stays valid. */
const char *gpuio_filesystem_name(unsigned int filesystem);

#define GPUIO_FILESYSTEM_NAME_SIZE	16

#endif /* GPUIO_STORAGE_H */
