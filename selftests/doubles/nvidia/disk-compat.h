/* SPDX-License-Identifier: GPL-2.0 */
/* The block interfaces of nvfs-disk.c on Linux 5.10, where a disk and its queue are made apart. */
#include <linux/blk-mq.h>

#ifndef blk_mq_alloc_disk
#define BLK_MQ_F_NO_SCHED_BY_DEFAULT	BLK_MQ_F_NO_SCHED
#define PAGE_SECTORS			(PAGE_SIZE >> SECTOR_SHIFT)
#define device_add_disk(...)		(device_add_disk(__VA_ARGS__), 0)

static inline void *bvec_virt(struct bio_vec *bvec)
{
	return page_address(bvec->bv_page) + bvec->bv_offset;
}

static inline struct gendisk *blk_mq_alloc_disk(struct blk_mq_tag_set *set, void *data)
{
	struct request_queue *queue = blk_mq_init_queue_data(set, data);
	struct gendisk *disk;

	if (IS_ERR(queue))
		return ERR_CAST(queue);
	disk = alloc_disk(0);
	if (!disk) {
		blk_cleanup_queue(queue);
		return ERR_PTR(-ENOMEM);
	}
	disk->queue = queue;
	disk->flags = GENHD_FL_EXT_DEVT;
	return disk;
}

static inline void put_disk_and_queue(struct gendisk *disk)
{
	blk_cleanup_queue(disk->queue);
	put_disk(disk);
}

#define put_disk put_disk_and_queue
#endif
