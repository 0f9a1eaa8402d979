// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "common/format.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "gpuio_grace.h"
#include "machine.h"

#define FRESH_MS		1000
#define PCI_CLASS_DISPLAY	0x03
#define PCI_CLASS_ACCELERATOR	0x12
#define PCI_VENDOR_AMD		0x1002
#define PCI_VENDOR_NVIDIA	0x10de
#define KFD_NODE		"/sys/class/kfd/kfd/topology/nodes/%d"
#define KFD_CAPABILITY_AIS	0x40
/* From this release of NVIDIA's driver on. */
#define AUTOMATIC_STATIC_BAR	580

static void read_kfd(struct gpu_facts *gpu)
{
	for (int node = 0; sysfs_exists(KFD_NODE, node); node++) {
		long location = sysfs_value("location_id ", KFD_NODE "/properties", node), able;
		/* A partition's number takes the place of the function. */
		struct text slot = text_of("%04lx:%02lx:%02lx.",
					   sysfs_value("domain ", KFD_NODE "/properties", node),
					   location >> 8 & 0xff, location >> 3 & 0x1f);

		if (strncmp(gpu->pci, slot.s, strlen(slot.s)) ||
		    sysfs_number(KFD_NODE "/gpu_id", node) <= 0)
			continue;
		able = sysfs_value("capability ", KFD_NODE "/properties", node);
		gpu->vendors |= VENDOR_AMD;
		gpu->ais_ready |= able > 0 && able & KFD_CAPABILITY_AIS;
		gpu->apu |= sysfs_value("cpu_cores_count ", KFD_NODE "/properties", node) > 0;
	}
}

/* A management chip has neither such a vendor nor such memory. */
static bool read_gpu(struct gpu_facts *gpu, const char *pci)
{
	long class = sysfs_number(PCI_DEVICE "/class", pci) >> 16, vendor;
	char domain[SYSFS_TEXT];

	if (class != PCI_CLASS_DISPLAY && class != PCI_CLASS_ACCELERATOR)
		return false;
	*gpu = (struct gpu_facts){ .p2p_memory = sysfs_exists(PCI_DEVICE "/p2pmem", pci) };
	snprintf(gpu->pci, sizeof(gpu->pci), "%s", pci);
	vendor = sysfs_number(PCI_DEVICE "/vendor", pci);
	if (vendor == PCI_VENDOR_NVIDIA || sysfs_exists("/proc/driver/nvidia/gpus/%s", pci))
		gpu->vendors = VENDOR_NVIDIA;
	if (vendor == PCI_VENDOR_AMD)
		gpu->vendors |= VENDOR_AMD;
	if (vendor != PCI_VENDOR_NVIDIA)
		read_kfd(gpu);
	gpu->virtual_function = sysfs_exists(PCI_DEVICE "/physfn", pci);
	gpu->coherent = vendor == PCI_VENDOR_NVIDIA &&
			gpuio_is_grace(sysfs_number(PCI_DEVICE "/device", pci));
	gpu->translated = sysfs_field(domain, "DMA", PCI_DEVICE "/iommu_group/type", pci);
	if (!gpu->vendors && gpu->p2p_memory)
		gpu->vendors = VENDOR_OTHER;
	return gpu->vendors;
}

/* A key of NVreg_RegistryDwords, as in "RMForceStaticBar1=". */
static long registry_value(const char *parameters, const char *key, long preset)
{
	const char *found = strcasestr(parameters, key);

	return found ? strtol(found + strlen(key), NULL, 0) : preset;
}

static void read_nvidia(struct machine *machine)
{
	char version[SYSFS_TEXT], *parameters = read_file("/proc/driver/nvidia/params", 1 << 14);

	machine->nvidia = sysfs_exists("/sys/module/nvidia") || sysfs_exists("/proc/driver/nvidia");
	machine->proprietary = sysfs_field(version, "NVRM version:",
					   "/proc/driver/nvidia/version") &&
			       !strstr(version, "Open Kernel");
	machine->static_bar = registry_value(parameters, "RMForceStaticBar1=",
					     sysfs_number("/sys/module/nvidia/version") >=
					     AUTOMATIC_STATIC_BAR);
	machine->uncached_bar = registry_value(parameters, "RmForceDisableIomapWC=", 0);
	machine->nvidia_fs = sysfs_exists("/sys/module/nvidia_fs") ||
			     sysfs_exists("/proc/driver/nvidia-fs/version");
	free(parameters);
}

const struct machine *machine_get(void)
{
	static struct machine machine;
	static int64_t expiry;
	glob_t devices;
	char *table;

	if (now_ms() < expiry)
		return &machine;
	machine.gpu_count = 0;
	if (!glob("/sys/bus/pci/devices/*", 0, NULL, &devices))
		for (size_t i = 0; i < devices.gl_pathc && machine.gpu_count < MAX_GPUS; i++)
			machine.gpu_count += read_gpu(&machine.gpus[machine.gpu_count],
						      basename(devices.gl_pathv[i]));
	globfree(&devices);
	read_nvidia(&machine);
	machine.amdgpu = sysfs_exists("/sys/module/amdgpu");
	table = read_file("/proc/cpuinfo", 1 << 12);
	machine.virtual = strstr(table, " hypervisor");
	free(table);
	expiry = now_ms() + FRESH_MS;
	return &machine;
}

bool kernel_is_before(int major, int minor)
{
	char release[SYSFS_TEXT];
	int first, second;

	sysfs_field(release, "", "/proc/sys/kernel/osrelease");
	return sscanf(release, "%d.%d", &first, &second) == 2 &&
	       (first < major || (first == major && second < minor));
}

/* Distributions backport, so a low number only gives cause to look. */
bool kernel_predates_p2pdma_io(void)
{
	return kernel_is_before(6, 2) && machine_lacks(FEATURE_P2PDMA_MAPPING);
}
