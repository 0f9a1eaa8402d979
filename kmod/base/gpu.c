// SPDX-License-Identifier: GPL-2.0

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>
#include <linux/property.h>
#include <linux/slab.h>

#include "base/coverage.h"
#include "base/gpu.h"
#include "gpuio_grace.h"

#define PCI_BASE_ACCELERATOR	0x12

static char *extra_gpus[GPUIO_MAX_GPUS];
static int nr_extra_gpus;
module_param_array(extra_gpus, charp, &nr_extra_gpus, 0444);
MODULE_PARM_DESC(extra_gpus, "PCI addresses of further devices to count as GPUs");

static u64 extra_addresses[GPUIO_MAX_GPUS];

static DEFINE_MUTEX(gpus_lock);
static struct gpuio_gpu gpus[GPUIO_MAX_GPUS];
static unsigned int nr_gpus __read_mostly;
struct gpuio_bars __rcu *gpuio_bars __read_mostly;
bool gpuio_has_coherent_gpu __read_mostly;
u64 gpuio_node_majors __read_mostly;

const struct gpuio_gpu *gpuio_gpu(unsigned int number)
{
	/* Pairs with the release in add_gpu(). */
	return number < smp_load_acquire(&nr_gpus) ? &gpus[number] : NULL;
}

unsigned int gpuio_gpu_by_pdev(const void *pdev)
{
	const struct gpuio_gpu *gpu;
	unsigned int number;

	for (number = 0; pdev && (gpu = gpuio_gpu(number)); number++) {
		if (READ_ONCE(gpu->pdev) == pdev)
			return number;
	}
	return GPUIO_GPU_UNKNOWN;
}

unsigned int gpuio_gpu_by_address(u64 address)
{
	const struct gpuio_gpu *gpu;
	unsigned int number;

	for (number = 0; (gpu = gpuio_gpu(number)); number++) {
		if (gpu->address == address && READ_ONCE(gpu->pdev))
			return number;
	}
	return GPUIO_GPU_UNKNOWN;
}

unsigned int gpuio_gpu_by_uuid(const u8 *uuid)
{
	const struct gpuio_gpu *gpu;
	unsigned int number;

	if (!memchr_inv(uuid, 0, GPUIO_UUID_SIZE))
		return GPUIO_GPU_UNKNOWN;
	for (number = 0; (gpu = gpuio_gpu(number)); number++) {
		if (!memcmp(gpu->names.uuid, uuid, GPUIO_UUID_SIZE) && READ_ONCE(gpu->pdev))
			return number;
	}
	return GPUIO_GPU_UNKNOWN;
}

static bool among(u32 name, const u32 *names, unsigned int count)
{
	while (count--) {
		if (names[count] == name)
			return true;
	}
	return false;
}

unsigned int gpuio_gpu_by_node(dev_t node)
{
	const struct gpuio_gpu *gpu;
	unsigned int number;

	for (number = 0; (gpu = gpuio_gpu(number)); number++) {
		if (among(node, gpu->names.nodes, READ_ONCE(gpu->names.nr_nodes)))
			return number;
	}
	return GPUIO_GPU_UNKNOWN;
}

unsigned int gpuio_gpu_by_kfd_id(u32 id)
{
	const struct gpuio_gpu *gpu;
	unsigned int number;

	for (number = 0; (gpu = gpuio_gpu(number)); number++) {
		if (among(id, gpu->names.kfd_ids, READ_ONCE(gpu->names.nr_kfd_ids)))
			return number;
	}
	return GPUIO_GPU_UNKNOWN;
}

static void replace_names(struct gpuio_gpu *gpu, const struct gpuio_gpu_names *names)
{
	u64 majors = gpuio_node_majors;
	unsigned int i;

	for (i = 0; i < names->nr_nodes; i++)
		majors |= BIT_ULL(MAJOR(names->nodes[i]) % 64);
	WRITE_ONCE(gpuio_node_majors, majors);
	memcpy(gpu->names.uuid, names->uuid, sizeof(names->uuid));
	memcpy(gpu->names.nodes, names->nodes, sizeof(names->nodes));
	memcpy(gpu->names.kfd_ids, names->kfd_ids, sizeof(names->kfd_ids));
	WRITE_ONCE(gpu->names.nr_nodes, names->nr_nodes);
	WRITE_ONCE(gpu->names.nr_kfd_ids, names->nr_kfd_ids);
}

void gpuio_gpu_set_names(unsigned int number, const struct gpuio_gpu_names *names)
{
	mutex_lock(&gpus_lock);
	replace_names(&gpus[number], names);
	mutex_unlock(&gpus_lock);
}

static bool has_p2p_memory(const struct pci_dev *pdev)
{
#ifdef CONFIG_PCI_P2PDMA
	return rcu_access_pointer(pdev->p2pdma);
#else
	return false;
#endif
}

u32 gpuio_gpu_flags(unsigned int number)
{
	bool any = number == GPUIO_GPU_UNKNOWN;
	const struct gpuio_gpu *gpu;
	struct pci_dev *pdev;
	u32 flags = 0;

	rcu_read_lock();
	for (number = any ? 0 : number; (gpu = gpuio_gpu(number)); number++) {
		pdev = READ_ONCE(gpu->pdev);
		if (pdev)
			flags |= GPUIO_ACCT_GPU_FLAGS_PRESENT;
		if (pdev && has_p2p_memory(pdev))
			flags |= GPUIO_ACCT_GPU_FLAGS_P2P;
		if (gpu->coherent)
			flags |= GPUIO_ACCT_GPU_FLAGS_COHERENT;
		if (!any)
			break;
	}
	rcu_read_unlock();
	return flags;
}

/* Firmware says so of the GPU in a Grace superchip, but not in a virtual machine. */
static bool is_coherent(struct pci_dev *pdev)
{
	return device_property_present(&pdev->dev, "nvidia,gpu-mem-base-pa") ||
	       (pdev->vendor == PCI_VENDOR_ID_NVIDIA && gpuio_is_grace(pdev->device));
}

static u64 address_of(struct pci_dev *pdev)
{
	return (u64)pci_domain_nr(pdev->bus) << 32 | pci_dev_id(pdev);
}

static bool is_gpu(struct pci_dev *pdev)
{
	unsigned int class = pdev->class >> 16;
	int i;

	for (i = 0; i < nr_extra_gpus; i++) {
		if (extra_addresses[i] == address_of(pdev))
			return true;
	}
	if (pdev->is_virtfn || (class != PCI_BASE_CLASS_DISPLAY && class != PCI_BASE_ACCELERATOR))
		return false;
	/* The management chips that ATI made are conventional PCI. */
	return has_p2p_memory(pdev) || pdev->vendor == PCI_VENDOR_ID_NVIDIA ||
	       (pdev->vendor == PCI_VENDOR_ID_ATI && pci_is_pcie(pdev));
}

/* A device that comes back gets the number that it had. */
static void add_gpu(struct pci_dev *pdev)
{
	struct gpuio_gpu *gpu;

	for (gpu = gpus; gpu < gpus + nr_gpus; gpu++) {
		if (gpu->address == address_of(pdev) && gpu->vendor == pdev->vendor &&
		    gpu->device == pdev->device) {
			if (!gpu->pdev)
				WRITE_ONCE(gpu->pdev, pci_dev_get(pdev));
			return;
		}
	}
	if (nr_gpus == GPUIO_MAX_GPUS) {
		pr_notice("%s is not counted: the limit is %d GPUs\n", pci_name(pdev),
			  GPUIO_MAX_GPUS);
		gpuio_coverage_set(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE, true);
		return;
	}

	gpu->pdev = pci_dev_get(pdev);
	gpu->address = address_of(pdev);
	gpu->vendor = pdev->vendor;
	gpu->device = pdev->device;
	strscpy(gpu->pci, pci_name(pdev), sizeof(gpu->pci));
	gpu->coherent = is_coherent(pdev);
	if (gpu->coherent)
		WRITE_ONCE(gpuio_has_coherent_gpu, true);
	/* Pairs with gpuio_gpu(). */
	smp_store_release(&nr_gpus, nr_gpus + 1);
}

static void remove_gpu(struct gpuio_gpu *gpu)
{
	static const struct gpuio_gpu_names none;
	struct pci_dev *pdev = gpu->pdev;

	WRITE_ONCE(gpu->pdev, NULL);
	replace_names(gpu, &none);
	synchronize_rcu();
	pci_dev_put(pdev);
}

static int map_bars(void)
{
	struct gpuio_bars *bars;
	struct gpuio_bar *bar;
	unsigned int gpu, i;

	bars = kzalloc(struct_size(bars, bar, nr_gpus * PCI_STD_NUM_BARS + 1), GFP_KERNEL);
	if (!bars)
		return -ENOMEM;

	bar = bars->bar;
	for (gpu = 0; gpu < nr_gpus; gpu++) {
		for (i = 0; gpus[gpu].pdev && i < PCI_STD_NUM_BARS; i++) {
			struct resource *res = &gpus[gpu].pdev->resource[i];

			if (!(res->flags & IORESOURCE_MEM) || !res->parent)
				continue;
			*bar++ = (struct gpuio_bar){ res->start, res->end - res->start, gpu };
		}
	}
	*bar = (struct gpuio_bar){ 0, U64_MAX, GPUIO_GPU_UNKNOWN };

	bars = rcu_replace_pointer(gpuio_bars, bars, lockdep_is_held(&gpus_lock));
	if (bars)
		kfree_rcu(bars, rcu);
	return 0;
}

/* A driver may resize BARs, or offer them for P2P, when it binds. */
static int pci_changed(struct notifier_block *block, unsigned long action, void *dev)
{
	struct pci_dev *pdev = to_pci_dev((struct device *)dev);
	unsigned int number;

	if (action != BUS_NOTIFY_ADD_DEVICE && action != BUS_NOTIFY_BOUND_DRIVER &&
	    action != BUS_NOTIFY_DEL_DEVICE)
		return NOTIFY_DONE;

	mutex_lock(&gpus_lock);
	number = gpuio_gpu_by_pdev(pdev);
	if (action != BUS_NOTIFY_DEL_DEVICE && is_gpu(pdev))
		add_gpu(pdev);
	else if (action == BUS_NOTIFY_DEL_DEVICE && number != GPUIO_GPU_UNKNOWN)
		remove_gpu(&gpus[number]);
	gpuio_coverage_set(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_LOST, map_bars() != 0);
	mutex_unlock(&gpus_lock);
	return NOTIFY_OK;
}

static struct notifier_block pci_notifier = { .notifier_call = pci_changed };

static int parse_address(const char *text, u64 *address)
{
	unsigned int domain, bus, slot, function;
	char rest;

	if (sscanf(text, "%x:%x:%x.%x %c", &domain, &bus, &slot, &function, &rest) != 4) {
		domain = 0;
		if (sscanf(text, "%x:%x.%x %c", &bus, &slot, &function, &rest) != 3)
			return -EINVAL;
	}
	if (bus > 0xff || slot > 0x1f || function > 7)
		return -EINVAL;
	*address = (u64)domain << 32 | PCI_DEVID(bus, PCI_DEVFN(slot, function));
	return 0;
}

/* The GPU with the lowest address from @least on, held; or NULL. */
static struct pci_dev *next_gpu(u64 least)
{
	struct pci_dev *pdev = NULL, *next = NULL;

	for_each_pci_dev(pdev) {
		if (is_gpu(pdev) && address_of(pdev) >= least &&
		    (!next || address_of(pdev) < address_of(next))) {
			pci_dev_put(next);
			next = pci_dev_get(pdev);
		}
	}
	return next;
}

int gpuio_gpus_init(void)
{
	struct pci_dev *pdev;
	u64 least = 0;
	int i, err;

	for (i = 0; i < nr_extra_gpus; i++) {
		if (parse_address(extra_gpus[i], &extra_addresses[i])) {
			pr_err("extra_gpus: '%s' is not a PCI address like 0000:03:00.0\n",
			       extra_gpus[i]);
			return -EINVAL;
		}
	}

	err = bus_register_notifier(&pci_bus_type, &pci_notifier);
	if (err)
		return err;

	mutex_lock(&gpus_lock);
	while ((pdev = next_gpu(least))) {
		add_gpu(pdev);
		least = address_of(pdev) + 1;
		pci_dev_put(pdev);
	}
	err = map_bars();
	mutex_unlock(&gpus_lock);

	if (err)
		gpuio_gpus_exit();
	return err;
}

void gpuio_gpus_exit(void)
{
	bus_unregister_notifier(&pci_bus_type, &pci_notifier);
	while (nr_gpus)
		pci_dev_put(gpus[--nr_gpus].pdev);
	kfree(rcu_access_pointer(gpuio_bars));
}
