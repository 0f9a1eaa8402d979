/* SPDX-License-Identifier: GPL-2.0 */
/* What nvidia-fs looks for in a storage driver. */
#ifndef NVIDIA_DOUBLE_NVFS_OPS_H
#define NVIDIA_DOUBLE_NVFS_OPS_H

#include <linux/blk-mq.h>
#include <linux/dma-direction.h>

/* The leading fields of nvidia-fs's struct nvfs_dma_rw_ops. */
struct nvfs_ops {
	u64 features;
	int (*map_request)(struct request_queue *q, struct request *rq, struct scatterlist *sg);
	int (*map_dma)(struct device *dev, struct scatterlist *sg, int nents,
		       enum dma_data_direction dir, unsigned long attrs);
	int (*unmap_dma)(struct device *dev, struct scatterlist *sg, int nents,
			 enum dma_data_direction dir);
};

int nvme_v1_register_nvfs_dma_ops(struct nvfs_ops *ops);
void nvme_v1_unregister_nvfs_dma_ops(void);

#endif
