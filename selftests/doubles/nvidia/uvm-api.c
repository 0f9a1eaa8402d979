// SPDX-License-Identifier: GPL-2.0
/* UVM's mapping requests, reduced to their checks and their calls into nvidia.ko. */
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "nvidia.h"
#include "uvm.h"

/* One open file's use of one GPU. */
struct uvm_user {
	struct list_head node;
	struct file *file;
	u8 uuid[NV_UUID_LEN];
};

static LIST_HEAD(users);
static DEFINE_MUTEX(users_lock);

/* Whether @file, or anybody if it is NULL, has registered the GPU. Needs users_lock. */
static bool uvm_registered(const u8 *uuid, struct file *file)
{
	struct uvm_user *user;

	list_for_each_entry(user, &users, node)
		if ((!file || user->file == file) && !memcmp(user->uuid, uuid, NV_UUID_LEN))
			return true;
	return false;
}

u32 uvm_api_register_gpu(struct uvm_register_params *params, struct file *file)
{
	struct uvm_user *user = kzalloc(sizeof(*user), GFP_KERNEL);
	struct nv_gpu_info info;
	struct pci_dev *pdev;
	u32 status = NV_OK;

	if (!user)
		return NV_ERR_INVALID_ARGUMENT;
	user->file = file;
	memcpy(user->uuid, params->uuid, NV_UUID_LEN);

	mutex_lock(&users_lock);
	/* Only a GPU's first user makes the driver look up its PCI device. */
	if (!uvm_registered(user->uuid, NULL))
		status = nvUvmInterfaceRegisterGpu(user->uuid, &pdev);
	if (status == NV_OK)
		status = nvUvmInterfaceGetGpuInfo(user->uuid, &params->client, &info);
	if (status == NV_OK)
		list_add(&user->node, &users);
	else
		kfree(user);
	mutex_unlock(&users_lock);
	return status;
}

u32 uvm_api_register_gpu_va_space(struct uvm_va_space_params *params, struct file *file)
{
	bool registered;

	mutex_lock(&users_lock);
	registered = uvm_registered(params->uuid, file);
	mutex_unlock(&users_lock);
	return registered ? NV_OK : NV_ERR_INVALID_ARGUMENT;
}

int uvm_release(struct inode *inode, struct file *file)
{
	struct uvm_user *user, *next;

	mutex_lock(&users_lock);
	list_for_each_entry_safe(user, next, &users, node) {
		if (user->file == file) {
			list_del(&user->node);
			kfree(user);
		}
	}
	mutex_unlock(&users_lock);
	return 0;
}

u32 uvm_api_map_external_allocation(struct uvm_map_params *params, struct file *file)
{
	u32 i, dup, status = NV_ERR_INVALID_ARGUMENT;
	struct nv_memory_info info;

	if (params->nr_gpus > UVM_MAX_GPUS)
		return status;

	mutex_lock(&users_lock);
	for (i = 0; i < params->nr_gpus; i++) {
		u8 *uuid = params->gpus[i].uuid;

		status = NV_ERR_INVALID_ARGUMENT;
		if (uvm_registered(uuid, file))
			status = nvUvmInterfaceDupMemory(uuid, params->client, params->memory,
							 &dup, &info);
		if (status != NV_OK)
			break;
	}
	mutex_unlock(&users_lock);
	return status;
}

u32 uvm_api_create_external_range(struct uvm_range_params *params, struct file *file)
{
	return params->length && PAGE_ALIGNED(params->base) ? NV_OK : NV_ERR_INVALID_ARGUMENT;
}

u32 uvm_api_unmap_external(struct uvm_unmap_params *params, struct file *file)
{
	return PAGE_ALIGNED(params->base | params->length) ? NV_OK : NV_ERR_INVALID_ARGUMENT;
}

u32 uvm_api_free(struct uvm_range_params *params, struct file *file)
{
	return PAGE_ALIGNED(params->base) ? NV_OK : NV_ERR_INVALID_ARGUMENT;
}
