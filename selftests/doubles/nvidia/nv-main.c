// SPDX-License-Identifier: GPL-2.0
/* A double of nvidia.ko: device files, memory and /proc/driver/nvidia. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "nvidia.h"

#define NV_MAJOR	195
#define NV_CTL_MINOR	255

static struct nv_gpu gpus[NV_MAX_GPUS];
static unsigned int nr_gpus;
static struct proc_dir_entry *proc_dir;

static LIST_HEAD(allocations);
static DEFINE_SPINLOCK(allocations_lock);

/* Finds the caller's allocation that holds @va. */
struct nv_memory *nv_memory_get(u64 va)
{
	struct nv_memory *mem, *found = NULL;

	spin_lock(&allocations_lock);
	list_for_each_entry(mem, &allocations, node) {
		if (mem->mm == current->mm && va - mem->va < mem->size) {
			kref_get(&mem->ref);
			found = mem;
			break;
		}
	}
	spin_unlock(&allocations_lock);
	return found;
}

static void nv_memory_release(struct kref *ref)
{
	struct nv_memory *mem = container_of(ref, struct nv_memory, ref);

	vfree(mem->data);
	kfree(mem);
}

void nv_memory_put(struct nv_memory *mem)
{
	kref_put(&mem->ref, nv_memory_release);
}

static int nv_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return iminor(inode) < nr_gpus || iminor(inode) == NV_CTL_MINOR ? 0 : -ENODEV;
}

static struct nv_gpu *nv_file_gpu(struct file *file)
{
	unsigned int minor = iminor(file_inode(file));

	return minor < nr_gpus ? &gpus[minor] : NULL;
}

/* An open file holds at most one allocation, which lives as long as the file. */
static int nv_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct nv_memory *mem;
	int err;

	if (file->private_data)
		return -EBUSY;
	mem = kzalloc(sizeof(*mem), GFP_KERNEL);
	if (!mem)
		return -ENOMEM;

	kref_init(&mem->ref);
	mem->mm = vma->vm_mm;
	mem->va = vma->vm_pgoff << PAGE_SHIFT;
	mem->size = vma->vm_end - vma->vm_start;
	mem->gpu = nv_file_gpu(file);
	mem->data = vmalloc_user(mem->size);
	err = mem->data ? remap_vmalloc_range(vma, mem->data, 0) : -ENOMEM;
	if (err) {
		nv_memory_put(mem);
		return err;
	}

	file->private_data = mem;
	spin_lock(&allocations_lock);
	list_add(&mem->node, &allocations);
	spin_unlock(&allocations_lock);
	return 0;
}

static int nv_release(struct inode *inode, struct file *file)
{
	struct nv_memory *mem = file->private_data;

	if (mem) {
		spin_lock(&allocations_lock);
		list_del(&mem->node);
		spin_unlock(&allocations_lock);
		nv_memory_put(mem);
	}
	return 0;
}

static long nv_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct nv_gpu *gpu = nv_file_gpu(file);
	struct nv_identity id;

	if (!gpu || cmd != NV_DOUBLE_IDENTIFY)
		return -ENOTTY;
	memcpy(id.uuid, gpu->uuid, NV_UUID_LEN);
	id.domain = pci_domain_nr(gpu->pdev->bus);
	id.bus = gpu->pdev->bus->number;
	id.slot = PCI_SLOT(gpu->pdev->devfn);
	return copy_to_user((void __user *)arg, &id, sizeof(id)) ? -EFAULT : 0;
}

static const struct file_operations nv_fops = {
	.owner		= THIS_MODULE,
	.open		= nv_open,
	.release	= nv_release,
	.mmap		= nv_mmap,
	.unlocked_ioctl	= nv_ioctl,
};

int nvidia_dev_get_pci_info(const u8 *uuid, struct pci_dev **pdev, u64 *dma_start, u64 *dma_limit)
{
	unsigned int i;

	for (i = 0; i < nr_gpus; i++) {
		if (!memcmp(gpus[i].uuid, uuid, NV_UUID_LEN)) {
			*pdev = gpus[i].pdev;
			*dma_start = 0;
			*dma_limit = U64_MAX;
			return 0;
		}
	}
	return -ENODEV;
}

static int nv_show_gpu(struct seq_file *s, void *unused)
{
	struct nv_gpu *gpu = s->private;

	seq_puts(s, "Model: \t\t Stand-in GPU\n");
	seq_printf(s, "GPU UUID: \t GPU-%pUb\n", gpu->uuid);
	seq_printf(s, "Bus Location: \t %s\n", pci_name(gpu->pdev));
	seq_printf(s, "Device Minor: \t %td\n", gpu - gpus);
	return 0;
}

static int nv_show_version(struct seq_file *s, void *unused)
{
	seq_puts(s, "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.0.0  Double\n");
	return 0;
}

static int __init nv_init(void)
{
	struct proc_dir_entry *gpus_dir;
	struct pci_dev *pdev = NULL;
	int err, i;

	err = register_chrdev(NV_MAJOR, "nvidia", &nv_fops);
	if (err)
		return err;

	proc_dir = proc_mkdir("driver/nvidia", NULL);
	proc_create_single("version", 0444, proc_dir, nv_show_version);
	gpus_dir = proc_mkdir("gpus", proc_dir);

	while ((pdev = pci_get_device(0x1234, 0x1111, pdev))) {
		struct nv_gpu *gpu = &gpus[nr_gpus];

		/* The management VGA chip has the same IDs but is not behind a switch. */
		if (pci_is_root_bus(pdev->bus) || nr_gpus == NV_MAX_GPUS)
			continue;
		nr_gpus++;
		gpu->pdev = pci_dev_get(pdev);
		for (i = 0; i < NV_UUID_LEN; i++)
			gpu->uuid[i] = pdev->bus->number << 4 | i;
		proc_create_single_data("information", 0444, proc_mkdir(pci_name(pdev), gpus_dir),
					nv_show_gpu, gpu);
	}
	return 0;
}
module_init(nv_init);

static void __exit nv_exit(void)
{
	proc_remove(proc_dir);
	unregister_chrdev(NV_MAJOR, "nvidia");
	while (nr_gpus)
		pci_dev_put(gpus[--nr_gpus].pdev);
}
module_exit(nv_exit);

MODULE_DESCRIPTION("Test double of NVIDIA's GPU driver");
MODULE_LICENSE("GPL");
