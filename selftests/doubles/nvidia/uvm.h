/* SPDX-License-Identifier: GPL-2.0 */
/* UVM's request handlers. As in the driver, they are compiled apart from their caller. */
#ifndef NVIDIA_DOUBLE_UVM_H
#define NVIDIA_DOUBLE_UVM_H

#include <linux/fs.h>

#include "abi.h"

u32 uvm_api_register_gpu(struct uvm_register_params *params, struct file *file);
u32 uvm_api_register_gpu_va_space(struct uvm_va_space_params *params, struct file *file);
u32 uvm_api_create_external_range(struct uvm_range_params *params, struct file *file);
u32 uvm_api_map_external_allocation(struct uvm_map_params *params, struct file *file);
u32 uvm_api_unmap_external(struct uvm_unmap_params *params, struct file *file);
u32 uvm_api_free(struct uvm_range_params *params, struct file *file);
int uvm_release(struct inode *inode, struct file *file);

#endif
