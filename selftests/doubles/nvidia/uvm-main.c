// SPDX-License-Identifier: GPL-2.0
/* A double of nvidia-uvm.ko: /dev/nvidia-uvm. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "uvm.h"

/* A handler works on a kernel copy, and its result goes back in the status field. */
#define UVM_ROUTE(handler, type, file, arg)					\
({										\
	void __user *user = (void __user *)(arg);				\
	struct type *params = memdup_user(user, sizeof(*params));		\
	long err = PTR_ERR_OR_ZERO(params);					\
										\
	if (!err) {								\
		params->status = handler(params, file);				\
		err = copy_to_user(user, params, sizeof(*params)) ? -EFAULT : 0; \
		kfree(params);							\
	}									\
	err;									\
})

static long uvm_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case UVM_REGISTER_GPU:
		return UVM_ROUTE(uvm_api_register_gpu, uvm_register_params, file, arg);
	case UVM_REGISTER_GPU_VASPACE:
		return UVM_ROUTE(uvm_api_register_gpu_va_space, uvm_va_space_params, file, arg);
	case UVM_CREATE_EXTERNAL_RANGE:
		return UVM_ROUTE(uvm_api_create_external_range, uvm_range_params, file, arg);
	case UVM_MAP_EXTERNAL_ALLOCATION:
		return UVM_ROUTE(uvm_api_map_external_allocation, uvm_map_params, file, arg);
	case UVM_UNMAP_EXTERNAL:
		return UVM_ROUTE(uvm_api_unmap_external, uvm_unmap_params, file, arg);
	case UVM_FREE:
		return UVM_ROUTE(uvm_api_free, uvm_range_params, file, arg);
	default:
		return -ENOTTY;
	}
}

/* Nothing touches the double's mapping. */
static int uvm_mmap(struct file *file, struct vm_area_struct *vma)
{
	return 0;
}

static const struct file_operations uvm_fops = {
	.owner		= THIS_MODULE,
	.unlocked_ioctl	= uvm_ioctl,
	.mmap		= uvm_mmap,
	.release	= uvm_release,
};

static struct miscdevice uvm_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "nvidia-uvm",
	.mode	= 0666,
	.fops	= &uvm_fops,
};
module_misc_device(uvm_device);

MODULE_DESCRIPTION("Test double of NVIDIA's unified memory driver");
MODULE_LICENSE("GPL");
