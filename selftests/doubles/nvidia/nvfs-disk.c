// SPDX-License-Identifier: GPL-2.0
/*
 * A RAM disk that cooperates with nvidia-fs as NVIDIA's patched NVMe drivers
 * do: it lets nvidia-fs swap shadow pages for GPU addresses. It has an NVMe
 * drive's name and attributes, without which libcufile would not use nvidia-fs.
 * Like a real drive it completes requests in a hardware interrupt.
 */
#include <linux/blk-mq.h>
#include <linux/blkdev.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "disk-compat.h"
#include "nvfs-ops.h"

#define DISK_SIZE	(96 * SZ_1M)
#define MAX_SEGMENTS	32

struct command {
	struct llist_node node;
	struct work_struct work;
	ktime_t due;
	blk_status_t status;
	struct scatterlist sg[MAX_SEGMENTS + 1];
};

static struct nvfs_ops *nvfs;
static struct pci_dev *controller;
static struct device *nvme;
static struct gendisk *disk;
static void *contents;

static LLIST_HEAD(pending);

static unsigned long bad_from = ULONG_MAX;
module_param(bad_from, ulong, 0644);
MODULE_PARM_DESC(bad_from, "Fail transfers with GPU memory that reach past this byte");

static char *wwid = "none";
module_param(wwid, charp, 0444);
MODULE_PARM_DESC(wwid, "The WWID of a real NVMe drive; libcufile looks it up to learn the transport");

static bool complete_inline;
module_param(complete_inline, bool, 0644);
MODULE_PARM_DESC(complete_inline, "Complete requests before their submission returns");

static unsigned int latency_us;
module_param(latency_us, uint, 0644);
MODULE_PARM_DESC(latency_us, "Begin to move each request's data this much later, and many at once");

static unsigned int mb_per_s = 1000;
module_param(mb_per_s, uint, 0644);
MODULE_PARM_DESC(mb_per_s, "With a latency, the bandwidth that all requests share");

static struct workqueue_struct *link;
static ktime_t link_free;

static bool amid_kprobe;
module_param(amid_kprobe, bool, 0644);
MODULE_PARM_DESC(amid_kprobe, "Let the interrupt come while the CPU runs a kprobe's handler");

static unsigned int nested;
module_param(nested, uint, 0444);
MODULE_PARM_DESC(nested, "Requests that were completed so");

static bool hold;
static atomic_t held;
module_param_named(held, held.counter, int, 0444);
MODULE_PARM_DESC(held, "Requests that await completion");

static DEFINE_PER_CPU(bool, in_handler);
static atomic_t interrupts;

static void complete_in_interrupt(struct irq_work *work)
{
	struct command *cmd, *next;

	llist_for_each_entry_safe(cmd, next, llist_del_all(&pending), node) {
		atomic_dec(&held);
		if (this_cpu_read(in_handler))
			WRITE_ONCE(nested, READ_ONCE(nested) + 1);
		blk_mq_end_request(blk_mq_rq_from_pdu(cmd), cmd->status);
	}
	atomic_inc(&interrupts);
}

static struct irq_work interrupt;

/* Where a kprobe is a breakpoint its handler runs with interrupts off, and none can come. */
static int await_interrupt(struct kprobe *kp, struct pt_regs *regs)
{
	int before = atomic_read(&interrupts);

	this_cpu_write(in_handler, true);
	irq_work_queue(&interrupt);
	while (!irqs_disabled() && atomic_read(&interrupts) == before)
		cpu_relax();
	this_cpu_write(in_handler, false);
	return 0;
}

static noinline __noclone void probed_function(void)
{
	barrier();
}

static struct kprobe kprobe = {
	.symbol_name	= KBUILD_MODNAME ":probed_function",
	.pre_handler	= await_interrupt,
};

static void complete_pending(struct work_struct *work)
{
	if (READ_ONCE(hold))
		return;
	if (READ_ONCE(amid_kprobe))
		probed_function();
	else
		irq_work_queue(&interrupt);
}

static DECLARE_WORK(completion_work, complete_pending);

static int set_hold(const char *value, const struct kernel_param *kp)
{
	int err = param_set_bool(value, kp);

	schedule_work(&completion_work);
	return err;
}
module_param_call(hold, set_hold, param_get_bool, &hold, 0644);
MODULE_PARM_DESC(hold, "Complete no request");

int nvme_v1_register_nvfs_dma_ops(struct nvfs_ops *ops)
{
	WRITE_ONCE(nvfs, ops);
	return 0;
}
EXPORT_SYMBOL_GPL(nvme_v1_register_nvfs_dma_ops);

void nvme_v1_unregister_nvfs_dma_ops(void)
{
	WRITE_ONCE(nvfs, NULL);
	/* Waits for transfer(). */
	blk_mq_quiesce_queue(disk->queue);
	blk_mq_unquiesce_queue(disk->queue);
}
EXPORT_SYMBOL_GPL(nvme_v1_unregister_nvfs_dma_ops);

static void *copy(struct request *rq, void *at, void *buffer, size_t len)
{
	if (rq_data_dir(rq) == READ)
		memcpy(buffer, at, len);
	else
		memcpy(at, buffer, len);
	return at + len;
}

/*
 * nvidia-fs 2.19.7 sets current->plug to NULL while it maps memory. Later
 * kernels oops if the task is switched out then with a time cached in the plug.
 */
static void drop_cached_time(void)
{
#ifdef PF_BLOCK_TS
	if (current->plug)
		current->plug->cur_ktime = 0;
	current->flags &= ~PF_BLOCK_TS;
#endif
}

static blk_status_t transfer(struct request *rq, struct command *cmd)
{
	unsigned long offset = blk_rq_pos(rq) << SECTOR_SHIFT;
	struct nvfs_ops *ops = READ_ONCE(nvfs);
	void *at = contents + offset;
	struct req_iterator iter;
	struct scatterlist *sg;
	struct bio_vec bvec;
	int i, nents;

	if (req_op(rq) != REQ_OP_READ && req_op(rq) != REQ_OP_WRITE)
		return BLK_STS_NOTSUPP;

	sg_init_table(cmd->sg, ARRAY_SIZE(cmd->sg));
	nents = ops ? ops->map_request(rq->q, rq, cmd->sg) : 0;
	if (!nents) {
		rq_for_each_segment(bvec, rq, iter)
			at = copy(rq, at, bvec_virt(&bvec), bvec.bv_len);
		return BLK_STS_OK;
	}

	drop_cached_time();
	if (nents < 0 || offset + blk_rq_bytes(rq) > READ_ONCE(bad_from) ||
	    ops->map_dma(&controller->dev, cmd->sg, nents, rq_dma_dir(rq), 0) != nents)
		return BLK_STS_IOERR;
	for_each_sg(cmd->sg, sg, nents, i)
		at = copy(rq, at, (void *)sg_dma_address(sg), sg_dma_len(sg));
	ops->unmap_dma(&controller->dev, cmd->sg, nents, rq_dma_dir(rq));
	return BLK_STS_OK;
}

static void complete_soon(struct command *cmd)
{
	atomic_inc(&held);
	llist_add(&cmd->node, &pending);
	schedule_work(&completion_work);
}

/* Requests cross the link one by one, in their order. */
static void cross_link(struct work_struct *work)
{
	struct command *cmd = container_of(work, struct command, work);
	u64 bytes = blk_rq_bytes(blk_mq_rq_from_pdu(cmd));
	s64 left;

	link_free = ktime_add_ns(max(link_free, cmd->due), bytes * 1000 / (mb_per_s ?: 1));
	left = ktime_us_delta(link_free, ktime_get());
	if (left > 0)
		usleep_range(left, left);
	complete_soon(cmd);
}

static blk_status_t queue_rq(struct blk_mq_hw_ctx *hctx, const struct blk_mq_queue_data *data)
{
	struct command *cmd = blk_mq_rq_to_pdu(data->rq);

	blk_mq_start_request(data->rq);
	cmd->status = transfer(data->rq, cmd);
	if (READ_ONCE(complete_inline)) {
		blk_mq_end_request(data->rq, cmd->status);
	} else if (READ_ONCE(latency_us)) {
		cmd->due = ktime_add_us(ktime_get(), latency_us);
		INIT_WORK(&cmd->work, cross_link);
		queue_work(link, &cmd->work);
	} else {
		complete_soon(cmd);
	}
	return BLK_STS_OK;
}

static const struct blk_mq_ops queue_ops = { .queue_rq = queue_rq };
static const struct block_device_operations disk_ops = { .owner = THIS_MODULE };

static struct blk_mq_tag_set tags = {
	.ops		= &queue_ops,
	.nr_hw_queues	= 1,
	.queue_depth	= 1024,
	.numa_node	= NUMA_NO_NODE,
	.cmd_size	= sizeof(struct command),
	.flags		= BLK_MQ_F_BLOCKING | BLK_MQ_F_NO_SCHED_BY_DEFAULT,
};

#define TEXT_ATTR(name, value)								\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *text)	\
{											\
	return sysfs_emit(text, "%s\n", value);					\
}											\
static DEVICE_ATTR_RO(name)

TEXT_ATTR(transport, "pcie");
TEXT_ATTR(model, "Stand-in drive");
TEXT_ATTR(serial, "nvfs");
TEXT_ATTR(wwid, wwid);

static struct attribute *nvme_attrs[] = {
	&dev_attr_transport.attr, &dev_attr_model.attr, &dev_attr_serial.attr, &dev_attr_wwid.attr,
	NULL
};
ATTRIBUTE_GROUPS(nvme);

static struct class nvme_class = { .name = "nvfs-disk", .dev_groups = nvme_groups };

static struct gendisk *alloc_ram_disk(void)
{
#ifdef BLK_FEAT_WRITE_CACHE
	struct queue_limits limits = {
		.logical_block_size	= SZ_4K,
		.max_hw_sectors		= MAX_SEGMENTS * PAGE_SECTORS,
		.max_segments		= MAX_SEGMENTS,
	};

	return blk_mq_alloc_disk(&tags, &limits, NULL);
#else
	struct gendisk *new = blk_mq_alloc_disk(&tags, NULL);

	if (!IS_ERR(new)) {
		blk_queue_logical_block_size(new->queue, SZ_4K);
		blk_queue_max_hw_sectors(new->queue, MAX_SEGMENTS * PAGE_SECTORS);
		blk_queue_max_segments(new->queue, MAX_SEGMENTS);
	}
	return new;
#endif
}

static int __init nvfs_disk_init(void)
{
	int err = register_kprobe(&kprobe);

	if (err)
		return err;
	init_irq_work(&interrupt, complete_in_interrupt);

	err = -ENODEV;
	/* nvidia-fs maps GPU memory for a PCI device, so borrow the first NVMe controller. */
	controller = pci_get_class(PCI_CLASS_STORAGE_EXPRESS, NULL);
	contents = vzalloc(DISK_SIZE);
	link = alloc_ordered_workqueue("nvfs-disk", WQ_HIGHPRI);
	if (controller && contents && link)
		err = blk_mq_alloc_tag_set(&tags);
	if (err)
		goto free_contents;

	err = class_register(&nvme_class);
	if (err)
		goto free_tags;
	nvme = device_create(&nvme_class, &controller->dev, 0, NULL, "nvme99");
	err = PTR_ERR_OR_ZERO(nvme);
	if (err)
		goto remove_class;

	disk = alloc_ram_disk();
	err = PTR_ERR_OR_ZERO(disk);
	if (err)
		goto remove_nvme;
	strscpy(disk->disk_name, "nvme99n1", DISK_NAME_LEN);
	disk->fops = &disk_ops;
	set_capacity(disk, DISK_SIZE >> SECTOR_SHIFT);
	err = device_add_disk(nvme, disk, nvme_groups);
	if (!err)
		return 0;

	put_disk(disk);
remove_nvme:
	device_unregister(nvme);
remove_class:
	class_unregister(&nvme_class);
free_tags:
	blk_mq_free_tag_set(&tags);
free_contents:
	if (link)
		destroy_workqueue(link);
	vfree(contents);
	pci_dev_put(controller);
	unregister_kprobe(&kprobe);
	return err;
}
module_init(nvfs_disk_init);

static void __exit nvfs_disk_exit(void)
{
	del_gendisk(disk);
	destroy_workqueue(link);
	flush_work(&completion_work);
	irq_work_sync(&interrupt);
	unregister_kprobe(&kprobe);
	put_disk(disk);
	device_unregister(nvme);
	class_unregister(&nvme_class);
	blk_mq_free_tag_set(&tags);
	vfree(contents);
	pci_dev_put(controller);
}
module_exit(nvfs_disk_exit);

MODULE_DESCRIPTION("RAM disk that takes GPU addresses from nvidia-fs");
MODULE_LICENSE("GPL");
