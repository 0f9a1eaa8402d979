// SPDX-License-Identifier: GPL-2.0
/* The double's GPUs, and their names in sysfs: unique_id and /sys/class/kfd/kfd/topology. */
#include <linux/device.h>
#include <linux/kobject.h>

#include "amdgpu.h"

#define MAX_GPUS	8

static struct amdgpu_device gpus[MAX_GPUS];
static unsigned int nr_gpus;

static struct class kfd_class = { .name = "kfd" };
static struct device *kfd_dev;
static struct kobject *topology_dir, *nodes_dir;
/* Node 0 is the CPU. */
static struct kobject *nodes[1 + MAX_GPUS];

struct amdgpu_device *kfd_gpu(u32 gpu_id)
{
	u32 index = gpu_id - DOUBLE_GPU_ID(0);

	return index < nr_gpus ? &gpus[index] : NULL;
}

static u32 node_gpu_id(struct kobject *node)
{
	unsigned int i;

	for (i = 0; i < nr_gpus; i++)
		if (nodes[1 + i] == node)
			return DOUBLE_GPU_ID(i);
	return 0;
}

static ssize_t gpu_id_show(struct kobject *node, struct kobj_attribute *attr, char *text)
{
	return sysfs_emit(text, "%u\n", node_gpu_id(node));
}

static ssize_t properties_show(struct kobject *node, struct kobj_attribute *attr, char *text)
{
	struct amdgpu_device *adev = kfd_gpu(node_gpu_id(node));

	return sysfs_emit(text, "cpu_cores_count %d\nlocation_id %d\ndomain %d\n", !adev,
			  adev ? pci_dev_id(adev->pdev) : 0,
			  adev ? pci_domain_nr(adev->pdev->bus) : 0);
}

static ssize_t unique_id_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%016llx\n", 0xa3d0000000000000ULL | pci_dev_id(to_pci_dev(dev)));
}
static DEVICE_ATTR_RO(unique_id);

static int add_node(unsigned int number)
{
	static struct kobj_attribute gpu_id = __ATTR_RO(gpu_id), properties = __ATTR_RO(properties);
	char name[12];

	snprintf(name, sizeof(name), "%u", number);
	nodes[number] = kobject_create_and_add(name, nodes_dir);
	if (!nodes[number])
		return -ENOMEM;
	return sysfs_create_file(nodes[number], &gpu_id.attr) ?:
	       sysfs_create_file(nodes[number], &properties.attr);
}

static int add_nodes(void)
{
	struct pci_dev *pdev = NULL;
	int err;

	topology_dir = kobject_create_and_add("topology", &kfd_dev->kobj);
	nodes_dir = topology_dir ? kobject_create_and_add("nodes", topology_dir) : NULL;
	if (!nodes_dir)
		return -ENOMEM;

	err = add_node(0);
	while ((pdev = pci_get_device(0x1234, 0x1111, pdev))) {
		/* The management VGA chip has the same IDs but is not behind a switch. */
		if (pci_is_root_bus(pdev->bus) || nr_gpus == MAX_GPUS)
			continue;
		gpus[nr_gpus++] = (struct amdgpu_device){ &pdev->dev, pci_dev_get(pdev) };
		err = err ?: device_create_file(&pdev->dev, &dev_attr_unique_id);
		err = err ?: add_node(nr_gpus);
	}
	return err;
}

void kfd_topology_exit(void)
{
	unsigned int i;

	for (i = 0; i <= nr_gpus; i++)
		kobject_put(nodes[i]);
	for (i = 0; i < nr_gpus; i++) {
		device_remove_file(gpus[i].dev, &dev_attr_unique_id);
		pci_dev_put(gpus[i].pdev);
	}
	kobject_put(nodes_dir);
	kobject_put(topology_dir);
	device_unregister(kfd_dev);
	class_unregister(&kfd_class);
}

int kfd_topology_init(void)
{
	int err = class_register(&kfd_class);

	if (err)
		return err;
	kfd_dev = device_create(&kfd_class, NULL, 0, NULL, "kfd");
	if (IS_ERR(kfd_dev)) {
		class_unregister(&kfd_class);
		return PTR_ERR(kfd_dev);
	}
	err = add_nodes();
	if (err)
		kfd_topology_exit();
	return err;
}
