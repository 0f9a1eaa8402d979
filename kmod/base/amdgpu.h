/* SPDX-License-Identifier: GPL-2.0 */
/* What two sets of probes need to know of amdgpu. */
#ifndef GPUIO_AMDGPU_H
#define GPUIO_AMDGPU_H

#include <linux/uaccess.h>

#include "base/gpu.h"

/* struct amdgpu_device begins with two pointers, of which the second is its pci_dev. */
static inline unsigned int gpuio_amdgpu_gpu(unsigned long adev)
{
	void *pdev;

	if (copy_from_kernel_nofault(&pdev, (void **)adev + 1, sizeof(pdev)))
		return GPUIO_GPU_UNKNOWN;
	return gpuio_gpu_by_pdev(pdev);
}

#endif /* GPUIO_AMDGPU_H */
