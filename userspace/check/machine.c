// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/format.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "gpuio_grace.h"
#include "job_view.h"
#include "machine.h"

#define FRESH_MS		1000
#define PCI_CLASS_DISPLAY	0x03
#define PCI_CLASS_ACCELERATOR	0x12
#define PCI_VENDOR_AMD		0x1002
#define PCI_VENDOR_NVIDIA	0x10de
#define KFD_NODE		"/sys/class/kfd/kfd/topology/nodes/%d"
#define KFD_CAPABILITY_AIS	0x40

/* For free(); "" if it cannot be read. */
static char *read_file(const char *path, size_t limit)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = read_text(fd, 0, limit);

	close(fd);
	return text;
}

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

static void read_nvidia(struct machine *machine)
{
	char version[SYSFS_TEXT], *parameters = read_file("/proc/driver/nvidia/params", 1 << 14);

	machine->nvidia = sysfs_exists("/sys/module/nvidia") || sysfs_exists("/proc/driver/nvidia");
	machine->proprietary = sysfs_field(version, "NVRM version:",
					   "/proc/driver/nvidia/version") &&
			       !strstr(version, "Open Kernel");
	machine->static_bar = strcasestr(parameters, "RMForceStaticBar1=1") ||
			      strcasestr(parameters, "RMForceStaticBar1=2");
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

const struct mounts *machine_mounts(void)
{
	static struct pollfd changes = { -1, POLLPRI };
	static struct mounts mounts;
	char *table;

	if (changes.fd < 0)
		changes.fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	else if (!poll(&changes, 1, 0))
		return &mounts;
	table = read_text(changes.fd, 0, MAX_MOUNT_TABLE);
	mounts_parse(&mounts, table);
	free(table);
	return &mounts;
}

static unsigned int features_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum feature feature;
	} hooks[] = {
		{ "nvme_v", FEATURE_NVME_HOOKS },
		{ "nvme_rdma_", FEATURE_NVME_RDMA_HOOKS },
		{ "rpcrdma_", FEATURE_NFS_HOOKS },
		{ "lustre_", FEATURE_LUSTRE_HOOKS },
		{ "beegfs_", FEATURE_BEEGFS_HOOKS },
		{ "scsi_", FEATURE_SCSI_HOOKS },
		{ "sfxv_", FEATURE_VENDOR_DISK_HOOKS },
		{ "nvmesh_", FEATURE_VENDOR_DISK_HOOKS },
	};
	unsigned int features = FEATURE_ANY_HOOKS;

	if (!strncmp(name, "kfd_ais_rw_file", strlen("kfd_ais_rw_file")))
		return FEATURE_AIS;
	/* The callbacks with which it lists a stack's members; they cannot be inlined. */
	if (strstr(name, "slave") && strstr(name, "[amdgpu]") &&
	    (strstr(name, "ais_") || strstr(name, "filldir")))
		return FEATURE_AIS_STACKS;
	if (!strncmp(name, "pci_p2pdma_add_resource", strlen("pci_p2pdma_add_resource")))
		return FEATURE_P2PDMA;
	if (!strncmp(name, "dma_pci_p2pdma_supported", strlen("dma_pci_p2pdma_supported")))
		return FEATURE_P2PDMA_MAPPING;
	if (!strstr(name, "_register_nvfs_dma_ops"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!strncmp(name, hooks[i].prefix, strlen(hooks[i].prefix)))
			features |= hooks[i].feature;
	return features;
}

/* Where the symbols are hidden, nothing is known to be absent. */
static unsigned int read_features(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	unsigned int features = 0;
	bool any = false;
	char line[640];

	if (!symbols)
		return ~0U;
	while (fgets_unlocked(line, sizeof(line), symbols)) {
		const char *type = strchr(line, ' ');

		any = true;
		if (type && (type[1] == 't' || type[1] == 'T') && type[2] && type[3] != '_')
			features |= features_of(type + 3);
	}
	fclose(symbols);
	return any ? features : ~0U;
}

/* Of their names and sizes. The counts of users change all the time. */
static uint64_t hash_modules(void)
{
	char *modules = read_file("/proc/modules", 1 << 20);
	uint64_t hash = 1;
	int field = 0;

	for (const char *at = modules; *at; at++) {
		field = *at == '\n' ? 0 : field + (*at == ' ');
		if (field < 2)
			hash = hash * 131 + *at;
	}
	free(modules);
	return hash;
}

bool machine_lacks(enum feature feature)
{
	static unsigned int features;
	static uint64_t modules;
	static int64_t expiry;

	if (now_ms() >= expiry) {
		uint64_t hash = hash_modules();

		if (hash != modules)
			features = read_features();
		modules = hash;
		expiry = now_ms() + FRESH_MS;
	}
	return !(features & feature);
}

bool kernel_is_before(int major, int minor)
{
	struct utsname names;
	int first, second;

	uname(&names);
	return sscanf(names.release, "%d.%d", &first, &second) == 2 &&
	       (first < major || (first == major && second < minor));
}

/* Distributions backport, so a low number only gives cause to look. */
bool kernel_predates_p2pdma_io(void)
{
	return kernel_is_before(6, 2) && machine_lacks(FEATURE_P2PDMA_MAPPING);
}
