// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in GPU driver for QEMU's bochs-display. It offers BAR 0 for peer-to-peer DMA, as amdgpu
 * and NVIDIA's UVM do, and publishes it, so that programs can map p2pmem/allocate in sysfs.
 */
#include <linux/module.h>
#include <linux/pci-p2pdma.h>
#include <linux/pci.h>

static int standin_gpu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int err = pcim_enable_device(pdev);

	if (err || !IS_ENABLED(CONFIG_PCI_P2PDMA))
		return err;

	err = pci_p2pdma_add_resource(pdev, 0, 0, 0);
	if (err)
		return err;

	pci_p2pmem_publish(pdev, true);
	return 0;
}

/* The management VGA chip has the same IDs, and differs in its class. */
static const struct pci_device_id standin_gpu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x1111), .class = PCI_CLASS_DISPLAY_OTHER << 8, .class_mask = ~0xff },
	{ }
};

static struct pci_driver standin_gpu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = standin_gpu_ids,
	.probe = standin_gpu_probe,
};
module_pci_driver(standin_gpu_driver);

MODULE_DESCRIPTION("Stand-in GPU for the gpuio_acct tests");
MODULE_LICENSE("GPL");
