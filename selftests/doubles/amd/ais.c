// SPDX-License-Identifier: GPL-2.0
/* The double's AIS transfer: the file reads or writes a bvec over the GPU's pages. */
#include <linux/blkdev.h>
#include <linux/bvec.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/pci-p2pdma.h>
#include <linux/uio.h>

#include "amdgpu.h"

static DECLARE_WAIT_QUEUE_HEAD(released);
static bool hold;

static int set_hold(const char *value, const struct kernel_param *kp)
{
	int err = param_set_bool(value, kp);

	wake_up_all(&released);
	return err;
}
module_param_call(hold, set_hold, param_get_bool, &hold, 0644);
MODULE_PARM_DESC(hold, "Keep transfers asleep before they start");

static atomic_t held;
module_param_named(held, held.counter, int, 0444);
MODULE_PARM_DESC(held, "Transfers that are kept asleep");

static int fail_errno;
module_param(fail_errno, int, 0644);
MODULE_PARM_DESC(fail_errno, "Fail each transfer with this errno");

static unsigned long fail_after;
module_param(fail_after, ulong, 0644);
MODULE_PARM_DESC(fail_after, "Bytes that a failing transfer moves first");

/* The driver also serves NFS, which makes no bios. Here tmpfs plays that part. */
static int ais_check_storage(struct amdgpu_device *adev, struct file *file, struct ais_in *in)
{
	struct inode *inode = file->f_mapping->host;
	struct block_device *bdev = S_ISBLK(inode->i_mode) ? I_BDEV(inode) : inode->i_sb->s_bdev;
	struct device *dev;

	if (!bdev)
		return inode->i_sb->s_magic == TMPFS_MAGIC ? 0 : -ENODEV;
	if ((file->f_flags & O_DIRECT) &&
	    !IS_ALIGNED(in->file_offset | in->size, bdev_logical_block_size(bdev)))
		return -EINVAL;

	for (dev = disk_to_dev(bdev->bd_disk); dev && !dev_is_pci(dev); dev = dev->parent)
		;
	return dev && pci_p2pdma_distance(adev->pdev, dev, false) >= 0 ? 0 : -ENODEV;
}

static int ais_transfer(struct file *file, struct amdgpu_bo *bo, struct ais_in *in, u64 size,
			u64 *size_copied)
{
	struct bio_vec bvec = {
		.bv_page = amdgpu_bo_page(bo, in->handle_offset),
		.bv_offset = offset_in_page(in->handle_offset),
		.bv_len = size,
	};
	bool read = in->op == AIS_READ;
	struct iov_iter iter;
	struct kiocb kiocb;
	ssize_t done = 1;

	iov_iter_bvec(&iter, read ? READ : WRITE, &bvec, 1, size);
	init_sync_kiocb(&kiocb, file);
	kiocb.ki_pos = in->file_offset;
	for (*size_copied = 0; done && *size_copied < size; *size_copied += done) {
		done = read ? vfs_iocb_iter_read(file, &kiocb, &iter) :
			      vfs_iocb_iter_write(file, &kiocb, &iter);
		if (done < 0)
			return done;
	}
	return 0;
}

#ifdef AIS_EARLY
int kfd_ais_rw_file(struct amdgpu_device *adev, struct amdgpu_bo *bo, struct ais_in *in,
		    u64 *size_copied)
#else
int kfd_ais_rw_file(struct amdgpu_device *adev, struct amdgpu_bo *bo, struct ais_in *in,
		    void *process_device, u64 *size_copied)
#endif
{
	struct file *file;
	int err, failure;

	atomic_inc(&held);
	err = wait_event_killable(released, !READ_ONCE(hold));
	atomic_dec(&held);
	if (err)
		return -EINTR;

	file = fget(in->fd);
	if (!file)
		return -EBADF;
	failure = READ_ONCE(fail_errno);
	err = ais_check_storage(adev, file, in);
	if (!err)
		err = ais_transfer(file, bo, in,
				   failure ? min_t(u64, in->size, fail_after) : in->size,
				   size_copied);
	fput(file);
	return err ?: -failure;
}
