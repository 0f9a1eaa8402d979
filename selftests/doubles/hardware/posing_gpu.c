// SPDX-License-Identifier: GPL-2.0
/* While it is loaded, the kernel knows the device at a PCI address by other IDs. */
#include <linux/module.h>
#include <linux/pci.h>

static ushort vendor, device;
module_param(vendor, ushort, 0);
module_param(device, ushort, 0);
static char *address = "";
module_param(address, charp, 0);

static struct pci_dev *chip;

static void swap_ids(void)
{
	swap(chip->vendor, vendor);
	swap(chip->device, device);
}

static int __init posing_gpu_init(void)
{
	struct device *dev = bus_find_device_by_name(&pci_bus_type, NULL, address);

	if (!dev)
		return -ENODEV;
	chip = to_pci_dev(dev);
	swap_ids();
	return 0;
}
module_init(posing_gpu_init);

static void __exit posing_gpu_exit(void)
{
	swap_ids();
	pci_dev_put(chip);
}
module_exit(posing_gpu_exit);

MODULE_DESCRIPTION("A vendor's GPU by its IDs alone, for the gpuio_acct tests");
MODULE_LICENSE("GPL");
