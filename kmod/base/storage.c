// SPDX-License-Identifier: GPL-2.0

#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/major.h>

#include "base/compat.h"
#include "base/core.h"
#include "base/storage.h"

#define LUSTRE_SUPER_MAGIC	0x0bd00bd0

/* The types met so far, by name, since a type's module may go. Entry 0 is not used. */
static char filesystems[64][GPUIO_FILESYSTEM_NAME_SIZE];
static unsigned int nr_filesystems __read_mostly = 1;
static DEFINE_SPINLOCK(filesystems_lock);

const char *gpuio_filesystem_name(unsigned int filesystem)
{
	return filesystems[filesystem];
}

static unsigned int find_filesystem(const char *name)
{
	/* Pairs with add_filesystem(). */
	unsigned int i = smp_load_acquire(&nr_filesystems);

	while (--i && strncmp(filesystems[i], name, GPUIO_FILESYSTEM_NAME_SIZE - 1))
		;
	return i;
}

static noinline unsigned int add_filesystem(const char *name)
{
	unsigned long flags;
	unsigned int i;

	spin_lock_irqsave(&filesystems_lock, flags);
	i = find_filesystem(name);
	if (!i && nr_filesystems < ARRAY_SIZE(filesystems)) {
		i = nr_filesystems;
		strscpy(filesystems[i], name, sizeof(filesystems[i]));
		/* Pairs with find_filesystem(). */
		smp_store_release(&nr_filesystems, i + 1);
	}
	spin_unlock_irqrestore(&filesystems_lock, flags);
	return i;
}

static unsigned int filesystem_of(const struct super_block *sb)
{
	return find_filesystem(sb->s_type->name) ?: add_filesystem(sb->s_type->name);
}

static void describe_device(struct block_device *bdev, struct gpuio_storage *storage)
{
	struct request_queue *queue = bdev_get_queue(bdev);

	storage->no_p2pdma = !blk_queue_pci_p2pdma(queue);
	storage->stacked = MAJOR(bdev->bd_dev) == LOOP_MAJOR ||
			   !memcmp(bdev->bd_disk->disk_name, "dm-", 3);
	storage->nvme = !memcmp(bdev->bd_disk->disk_name, "nvme", 4);
	storage->block_size = queue_logical_block_size(queue);
	storage->memory_align = queue_dma_alignment(queue) + 1;
}

void gpuio_storage_of(struct dentry *dentry, struct address_space *mapping,
		      struct gpuio_storage *storage)
{
	struct inode *inode = d_inode(dentry);

	if (S_ISBLK(inode->i_mode)) {
		*storage = (struct gpuio_storage){ .device = inode->i_rdev, .makes_bios = true };
		describe_device(I_BDEV(mapping->host), storage);
		return;
	}
	*storage = (struct gpuio_storage){ inode->i_sb->s_dev, filesystem_of(inode->i_sb) };
	/* Finding an overlay's real file may sleep. Its layers are nearly always on drives. */
	storage->makes_bios = inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV ||
			      inode->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC;
	storage->may_skip_cache = !storage->makes_bios && inode->i_sb->s_magic != TMPFS_MAGIC;
	storage->worker_reads_ahead = inode->i_sb->s_magic == LUSTRE_SUPER_MAGIC;
	if (inode->i_sb->s_bdev)
		describe_device(inode->i_sb->s_bdev, storage);
}
