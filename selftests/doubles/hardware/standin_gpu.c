// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in GPU driver for QEMU's bochs-display or ivshmem. It offers the memory's BAR for
 * peer-to-peer DMA, as amdgpu and NVIDIA's UVM do, and publishes it, so that programs can map
 * p2pmem/allocate in sysfs.
 */
#include <linux/module.h>
#include <linux/pci-p2pdma.h>
#include <linux/pci.h>

/* The management VGA chip has the same IDs, and differs in its class. */
static const struct pci_device_id standin_gpu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x1111), .class = PCI_CLASS_DISPLAY_OTHER << 8, .class_mask = ~0xff },
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, 0x1110) },
	{ }
};

static int standin_gpu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int bar = pci_resource_flags(pdev, 0) & IORESOURCE_PREFETCH ? 0 : 2;
	int err = pcim_enable_device(pdev);

	/* From here on, ivshmem passes for the display. */
	pdev->vendor = standin_gpu_ids->vendor;
	pdev->device = standin_gpu_ids->device;
	pdev->class = standin_gpu_ids->class;

	if (err || !IS_ENABLED(CONFIG_PCI_P2PDMA))
		return err;

	err = pci_p2pdma_add_resource(pdev, bar, 0, 0);
	if (err)
		return err;

	pci_p2pmem_publish(pdev, true);
	return 0;
}

static struct pci_driver standin_gpu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = standin_gpu_ids,
	.probe = standin_gpu_probe,
};
module_pci_driver(standin_gpu_driver);

MODULE_DESCRIPTION("Stand-in GPU for the gpuio_acct tests");
MODULE_LICENSE("GPL");
