// SPDX-License-Identifier: GPL-2.0
/* A double of amdgpu.ko: /dev/kfd with memory allocation and AIS. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "amdgpu.h"

struct kfd_process {
	struct xarray buffers;	/* by the low half of their handle */
};

static struct amdgpu_bo *kfd_get_buffer(struct kfd_process *p, u32 index)
{
	struct amdgpu_bo *bo;

	xa_lock(&p->buffers);
	bo = xa_load(&p->buffers, index);
	if (bo)
		kref_get(&bo->ref);
	xa_unlock(&p->buffers);
	return bo;
}

static int kfd_ioctl_alloc_memory_of_gpu(struct file *file, struct kfd_process *p, void *data)
{
	struct kfd_ioctl_alloc_memory_of_gpu_args *args = data;
	struct amdgpu_device *adev = kfd_gpu(args->gpu_id);
	struct amdgpu_bo *bo;
	u32 index;
	int err;

	if (!adev || !args->size)
		return -EINVAL;
	err = amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu(adev, args->va_addr, args->size, NULL, &bo,
						      &args->mmap_offset, args->flags, false);
	if (err)
		return err;
	err = xa_alloc(&p->buffers, &index, bo, xa_limit_31b, GFP_KERNEL);
	if (err) {
		amdgpu_bo_put(bo);
		return err;
	}
	args->handle = (u64)args->gpu_id << 32 | index;
	args->mmap_offset = (u64)index << PAGE_SHIFT;
	return 0;
}

static int kfd_ioctl_free_memory_of_gpu(struct file *file, struct kfd_process *p, void *data)
{
	struct kfd_ioctl_free_memory_of_gpu_args *args = data;
	struct amdgpu_bo *bo = xa_erase(&p->buffers, lower_32_bits(args->handle));

	if (!bo)
		return -EINVAL;
	amdgpu_bo_put(bo);
	return 0;
}

#ifndef AIS_ABSENT
static int kfd_ioctl_ais(struct file *file, struct kfd_process *p, void *data)
{
	union ais_args *args = data;
	struct ais_in *in = &args->in;
	struct amdgpu_bo *bo = kfd_get_buffer(p, lower_32_bits(in->handle));
	struct ais_out out = {};

	if ((in->op != AIS_READ && in->op != AIS_WRITE) || in->fd < 0 || !bo || !bo->vram ||
	    bo->adev != kfd_gpu(upper_32_bits(in->handle)) ||
	    in->size > bo->size || in->handle_offset > bo->size - in->size)
		out.status = -EINVAL;
	else if (!bo->in_bar)
		out.status = -ENODEV;
	else
#ifdef AIS_EARLY
		out.status = kfd_ais_rw_file(bo->adev, bo, in, &out.size_copied);
#else
		out.status = kfd_ais_rw_file(bo->adev, bo, in, p, &out.size_copied);
#endif
	if (bo)
		amdgpu_bo_put(bo);
	args->out = out;
	return out.status;
}
#endif

struct kfd_request {
	unsigned int cmd;
	int (*handler)(struct file *file, struct kfd_process *p, void *data);
};

/* Not const, so that the compiler cannot inline a handler, as it cannot in the driver. */
static struct kfd_request kfd_requests[] __used = {
	{ AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, kfd_ioctl_alloc_memory_of_gpu },
	{ AMDKFD_IOC_FREE_MEMORY_OF_GPU, kfd_ioctl_free_memory_of_gpu },
#ifndef AIS_ABSENT
	{ AIS_IOCTL, kfd_ioctl_ais },
#endif
	{}
};

static long kfd_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *user = (void __user *)arg;
	struct kfd_request *request;
	u64 data[8];
	int err;

	for (request = kfd_requests; request->handler && request->cmd != cmd; request++)
		;
	if (!request->handler || _IOC_SIZE(cmd) > sizeof(data))
		return -ENOTTY;
	if (copy_from_user(data, user, _IOC_SIZE(cmd)))
		return -EFAULT;
	err = request->handler(file, file->private_data, data);
	if ((cmd & IOC_OUT) && copy_to_user(user, data, _IOC_SIZE(cmd)))
		return -EFAULT;
	return err;
}

/* With the real driver it is the render node that maps buffers. */
static int kfd_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct amdgpu_bo *bo;

	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	bo = kfd_get_buffer(file->private_data, vma->vm_pgoff);
	if (!bo)
		return -EINVAL;
	amdgpu_bo_mmap(bo, vma);
	return 0;
}

static int kfd_open(struct inode *inode, struct file *file)
{
	struct kfd_process *p = kzalloc(sizeof(*p), GFP_KERNEL);

	if (!p)
		return -ENOMEM;
	xa_init_flags(&p->buffers, XA_FLAGS_ALLOC);
	file->private_data = p;
	return 0;
}

static int kfd_release(struct inode *inode, struct file *file)
{
	struct kfd_process *p = file->private_data;
	struct amdgpu_bo *bo;
	unsigned long index;

	xa_for_each(&p->buffers, index, bo)
		amdgpu_bo_put(bo);
	xa_destroy(&p->buffers);
	kfree(p);
	return 0;
}

static const struct file_operations kfd_fops = {
	.owner		= THIS_MODULE,
	.open		= kfd_open,
	.release	= kfd_release,
	.mmap		= kfd_mmap,
	.unlocked_ioctl	= kfd_ioctl,
};

static struct miscdevice kfd_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "kfd",
	.mode	= 0666,
	.fops	= &kfd_fops,
};

static int __init kfd_init(void)
{
	int err = kfd_topology_init();

	if (err)
		return err;
	err = misc_register(&kfd_device);
	if (err)
		kfd_topology_exit();
	return err;
}
module_init(kfd_init);

static void __exit kfd_exit(void)
{
	misc_deregister(&kfd_device);
	kfd_topology_exit();
}
module_exit(kfd_exit);

MODULE_DESCRIPTION("Test double of AMD's GPU driver");
MODULE_LICENSE("GPL");
