// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/standin: a blk-mq RAM disk that accepts P2P pages and completes requests inline, so that a
 * read costs the same instructions every time. Its parameters make it do what QEMU's NVMe drive
 * will not: wait, hang, fail, and complete a request in parts.
 */
#include <linux/blk-mq.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define DISK_BYTES	SZ_32M

static struct blk_mq_tag_set tag_set;
static struct gendisk *disk;
static void *medium;
static struct workqueue_struct *later;

static unsigned int part_sectors;
module_param(part_sectors, uint, 0644);
MODULE_PARM_DESC(part_sectors, "Complete requests this many sectors at a time (0: whole)");

static long bad_sector = -1;
module_param(bad_sector, long, 0644);
MODULE_PARM_DESC(bad_sector, "Fail the request, or the part of one, that covers this sector");

static bool copy = true;
module_param(copy, bool, 0644);
MODULE_PARM_DESC(copy, "Move the data, which with a real drive costs no instructions");

static unsigned int delay_ms;
module_param(delay_ms, uint, 0644);
MODULE_PARM_DESC(delay_ms, "Serve each request this much later, to within a tick, and all at once");

static unsigned long long waits[3 * 64];
static unsigned int nr_waits;
module_param_array(waits, ullong, &nr_waits, 0444);
MODULE_PARM_DESC(waits, "Of the first delayed requests: who sent it, when it came and was served");

struct delayed_request {
	struct delayed_work work;
	pid_t sender;
	u64 came;
};

static bool hang;

static int hang_set(const char *value, const struct kernel_param *kp)
{
	int err = disk ? param_set_bool(value, kp) : -ENODEV;

	if (err)
		return err;
	if (hang)
		blk_mq_stop_hw_queues(disk->queue);
	else
		blk_mq_start_stopped_hw_queues(disk->queue, true);
	return 0;
}

static const struct kernel_param_ops hang_ops = { .set = hang_set, .get = param_get_bool };
module_param_cb(hang, &hang_ops, &hang, 0644);
MODULE_PARM_DESC(hang, "Serve no request until this is cleared");

static void transfer(struct request *rq)
{
	void *at = medium + (blk_rq_pos(rq) << SECTOR_SHIFT);
	struct req_iterator iter;
	struct bio_vec bvec;

	rq_for_each_segment(bvec, rq, iter) {
		if (rq_data_dir(rq) == READ)
			memcpy_to_bvec(&bvec, at);
		else
			memcpy_from_bvec(at, &bvec);
		at += bvec.bv_len;
	}
}

static void serve(struct request *rq)
{
	unsigned int sectors;
	blk_status_t status;
	sector_t to_bad;

	if (READ_ONCE(copy))
		transfer(rq);
	do {
		sectors = min_not_zero(READ_ONCE(part_sectors), blk_rq_sectors(rq));
		to_bad = READ_ONCE(bad_sector) - blk_rq_pos(rq);
		status = to_bad < sectors ? BLK_STS_IOERR : BLK_STS_OK;
	} while (blk_update_request(rq, status, sectors << SECTOR_SHIFT));
	__blk_mq_end_request(rq, status);
}

/* The workqueue runs one at a time. */
static void serve_later(struct work_struct *work)
{
	struct delayed_request *delayed = container_of(work, struct delayed_request, work.work);

	if (nr_waits < ARRAY_SIZE(waits)) {
		waits[nr_waits++] = delayed->sender;
		waits[nr_waits++] = delayed->came;
		waits[nr_waits++] = ktime_get_ns();
	}
	serve(blk_mq_rq_from_pdu(delayed));
}

static blk_status_t standin_disk_queue_rq(struct blk_mq_hw_ctx *hctx,
					  const struct blk_mq_queue_data *data)
{
	unsigned int delay = READ_ONCE(delay_ms);
	struct request *rq = data->rq;
	struct delayed_request *delayed = blk_mq_rq_to_pdu(rq);

	if (req_op(rq) != REQ_OP_READ && req_op(rq) != REQ_OP_WRITE)
		return BLK_STS_NOTSUPP;

	blk_mq_start_request(rq);
	if (delay) {
		delayed->sender = current->tgid;
		delayed->came = ktime_get_ns();
		INIT_DELAYED_WORK(&delayed->work, serve_later);
		queue_delayed_work(later, &delayed->work, msecs_to_jiffies(delay));
	} else {
		serve(rq);
	}
	return BLK_STS_OK;
}

static const struct blk_mq_ops standin_disk_mq_ops = { .queue_rq = standin_disk_queue_rq };
static const struct block_device_operations standin_disk_ops = { .owner = THIS_MODULE };

static int __init standin_disk_init(void)
{
	struct queue_limits limits = {
		.features = BLK_FEAT_PCI_P2PDMA,
		.max_hw_sectors = SZ_1M >> SECTOR_SHIFT,
		.max_segments = SZ_1M / PAGE_SIZE,
	};
	int err;

	medium = vzalloc(DISK_BYTES);
	if (!medium)
		return -ENOMEM;
	err = -ENOMEM;
	later = alloc_ordered_workqueue("standin", WQ_HIGHPRI);
	if (!later)
		goto free_medium;

	tag_set.ops = &standin_disk_mq_ops;
	tag_set.nr_hw_queues = 1;
	tag_set.queue_depth = 32;
	tag_set.cmd_size = sizeof(struct delayed_request);
	tag_set.numa_node = NUMA_NO_NODE;
	tag_set.flags = BLK_MQ_F_NO_SCHED_BY_DEFAULT;
#ifdef MERGES_ON_REQUEST
	tag_set.flags |= BLK_MQ_F_SHOULD_MERGE;
#endif
	err = blk_mq_alloc_tag_set(&tag_set);
	if (err)
		goto free_queue;

	disk = blk_mq_alloc_disk(&tag_set, &limits, NULL);
	err = PTR_ERR_OR_ZERO(disk);
	if (err)
		goto free_tag_set;

	disk->fops = &standin_disk_ops;
	strscpy(disk->disk_name, "standin");
	set_capacity(disk, DISK_BYTES >> SECTOR_SHIFT);
	err = add_disk(disk);
	if (err)
		goto put_disk;
	return 0;

put_disk:
	put_disk(disk);
free_tag_set:
	blk_mq_free_tag_set(&tag_set);
free_queue:
	destroy_workqueue(later);
free_medium:
	vfree(medium);
	return err;
}
module_init(standin_disk_init);

static void __exit standin_disk_exit(void)
{
	del_gendisk(disk);
	destroy_workqueue(later);
	put_disk(disk);
	blk_mq_free_tag_set(&tag_set);
	vfree(medium);
}
module_exit(standin_disk_exit);

MODULE_DESCRIPTION("Stand-in disk for the gpuio_acct tests");
MODULE_LICENSE("GPL");
