// SPDX-License-Identifier: GPL-2.0
/* Rules on the kernel, the drivers, the GPU and its way to the drive. */
#include <string.h>

#include "common/sysfs.h"
#include "rules.h"

/* Whether the GPU is known, and should have peer-to-peer memory but has none. */
static bool lacks_memory(const struct evidence *is)
{
	return *is->gpu->pci && !is->gpu->p2p_memory && !is->gpu->coherent && !is->gpu->ais_ready;
}

static char *no_gpu_driver(const struct evidence *is)
{
	bool amd = is->fastpaths & BY_AIS;

	return finding(!is->row && !(amd ? is->machine->amdgpu : is->machine->nvidia),
		       "The %s driver is not loaded.", amd ? "amdgpu" : "nvidia");
}

static char *closed_driver(const struct evidence *is)
{
	return finding(is->machine->proprietary && !is->nvidia_fs,
		       "NVIDIA's proprietary kernel module is loaded. P2PDMA and nvidia-fs from 2.17.5 on need the open one.");
}

/* The module has looked already, when the job ran. Reading the kernel's symbols is slow. */
static bool lacks_nvme_hooks(const struct evidence *is)
{
	if (is->job->api != GPUIO_NONE)
		return !(is->job->flags & GPUIO_ACCT_SETUP_FLAGS_NVME_HOOKS);
	if (module_saw(is, REASON(STORAGE_DRIVER)))
		return true;
	return !module_ruled_out(is, REASON(STORAGE_DRIVER)) && machine_lacks(FEATURE_NVME_HOOKS);
}

static char *nvme_hooks(const struct evidence *is)
{
	const struct layer *drive = stack_find(is->stack, LAYER_NVME);
	bool rdma = drive && !strcmp(drive->detail, "rdma");

	return finding(rdma ? machine_lacks(FEATURE_NVME_RDMA_HOOKS) :
			      drive && lacks_nvme_hooks(is),
		       "The %s driver has no hooks for nvidia-fs.", rdma ? "nvme_rdma" : "nvme");
}

static char *client_hooks(const struct evidence *is)
{
	return finding(is->filesystem->hooks && machine_lacks(is->filesystem->hooks),
		       "The kernel's client for %s has no hooks for nvidia-fs.",
		       is->file.filesystem);
}

static char *peer_memory(const struct evidence *is)
{
	struct json_object *type = settings_get(is->job->settings, "properties.rdma_peer_type");
	bool dmabuf = !strcmp(json_object_get_string(type) ?: "", "dmabuf") ||
		      variable_flag(is->job->environment, "CUFILE_DMABUF_ENABLE") == SETTING_TRUE;

	return finding(!dmabuf && !sysfs_exists("/sys/module/nvidia_peermem"),
		       "cuFile reaches %s by RDMA, and nvidia_peermem is not loaded.",
		       is->file.filesystem);
}

static char *no_ais(const struct evidence *is)
{
	bool doubted = !is->row || is->row->reason == REASON(NO_DRIVER);

	return finding(doubted && is->machine->amdgpu && machine_lacks(FEATURE_AIS),
		       "This amdgpu has no AIS. The one in the mainline kernel has none.");
}

static bool kernel_lacks_p2pdma(const struct evidence *is)
{
	return lacks_memory(is) && machine_lacks(FEATURE_P2PDMA);
}

static char *no_kernel_p2pdma(const struct evidence *is)
{
	return finding(kernel_lacks_p2pdma(is), "The kernel was built without CONFIG_PCI_P2PDMA.");
}

static char *old_kernel(const struct evidence *is)
{
	return finding(!is->gpu->coherent && kernel_predates_p2pdma_io(),
		       "This kernel is too old for direct I/O to peer-to-peer memory.");
}

/* Without either, nvidia-uvm registers no memory for P2PDMA. */
static bool has_bar_for_p2pdma(const struct machine *machine)
{
	return machine->static_bar && machine->uncached_bar;
}

static char *static_bar(const struct evidence *is)
{
	const struct machine *machine = is->machine;

	return finding(lacks_memory(is) && machine->nvidia && !has_bar_for_p2pdma(machine),
		       "The GPU at %s has no memory for P2PDMA, since nvidia was loaded without %s%s%s.",
		       is->gpu->pci, machine->uncached_bar ? "" : "RmForceDisableIomapWC=1",
		       machine->uncached_bar || machine->static_bar ? "" : " and ",
		       machine->static_bar ? "" : "a static BAR1");
}

/* Some drivers register it only when CUDA first uses the GPU. */
static char *no_p2p_memory(const struct evidence *is)
{
	return finding(lacks_memory(is) && has_bar_for_p2pdma(is->machine),
		       "The GPU at %s shows no memory for P2PDMA.", is->gpu->pci);
}

static char *apu(const struct evidence *is)
{
	return finding(lacks_memory(is) && is->gpu->apu,
		       "The GPU at %s is an APU, for which amdgpu leaves AIS off.", is->gpu->pci);
}

static char *virtual_function(const struct evidence *is)
{
	return finding(lacks_memory(is) && is->gpu->virtual_function,
		       "The GPU at %s is an SR-IOV virtual function, for which amdgpu leaves AIS off.",
		       is->gpu->pci);
}

static char *ais_off(const struct evidence *is)
{
	return finding(lacks_memory(is) && is->machine->amdgpu && !is->gpu->apu &&
		       !is->gpu->virtual_function && !kernel_lacks_p2pdma(is),
		       "amdgpu has not set AIS up for the GPU at %s: it has no peer-to-peer memory.",
		       is->gpu->pci);
}

static char *ais_in_guest(const struct evidence *is)
{
	return finding(is->machine->virtual && !is->gpu->ais_ready,
		       "This is a virtual machine, in which amdgpu may refuse AIS.");
}

/* The first drive whose way to the GPU is of this kind. */
static const struct layer *drive_with(const struct evidence *is, enum route route)
{
	if (!*is->gpu->pci || is->gpu->coherent)
		return NULL;
	for (const struct layer *layer = is->stack->layers;
	     layer < stack_end(is->stack); layer++)
		if (layer->kind == LAYER_NVME && route_between(is->gpu->pci, layer) == route)
			return layer;
	return NULL;
}

static char *route_refused(const struct evidence *is)
{
	const struct layer *drive = drive_with(is, ROUTE_REFUSED);

	return finding(drive,
		       "Between the GPU at %s and %s is a host bridge through which the kernel allows no P2PDMA.",
		       is->gpu->pci, drive->name);
}

static char *route_doubtful(const struct evidence *is)
{
	const struct layer *drive = drive_with(is, ROUTE_DOUBTFUL);

	return finding(drive,
		       "Between the GPU at %s and %s is a host bridge that the kernel may not trust with P2PDMA.",
		       is->gpu->pci, drive->name);
}

static char *redirected(const struct evidence *is)
{
	const struct layer *drive = drive_with(is, ROUTE_REDIRECTED);

	return finding(drive,
		       "ACS sends transfers between the GPU at %s and %s through the CPU's root complex.",
		       is->gpu->pci, drive->name);
}

static char *iommu(const struct evidence *is)
{
	return finding(is->gpu->translated && !is->gpu->coherent,
		       "An IOMMU translates addresses for the GPU at %s.", is->gpu->pci);
}

static char *p2pdma_declined(const struct evidence *is)
{
	return finding(is->row->reason == REASON(P2PDMA_UNUSED) && is->job->api != GPUIO_NONE,
		       "nvidia-fs is not loaded, and cuFile did not use P2PDMA although nothing in sight rules it out.");
}

static char *old_runtime(const struct evidence *is)
{
	return finding(is->row->reason == REASON(UNDETERMINED),
		       "hipFile did not try AIS, as when its HIP runtime has no hipAmdFileRead.");
}

#define SAME_SWITCH	"Use a drive behind the GPU's PCIe switch."

const struct rule driver_rules[] = {
	{ "no-gpu-driver", no_gpu_driver, BY_CUFILE | BY_AIS, STAGE_PROGRAM, REASON(NO_DRIVER),
	  SEEN, "Install and load it." },
	{ "proprietary-driver", closed_driver, BY_NVFS | BY_P2PDMA, STAGE_PROGRAM,
	  REASON(NO_DRIVER), SEEN, "Install NVIDIA's open kernel modules." },
	{ "nvme-hooks", nvme_hooks, BY_NVFS, STAGE_DRIVER, REASON(STORAGE_DRIVER), SEEN,
	  "For nvidia-fs, install the NVMe driver of DOCA or MLNX_OFED, rebuild the initramfs and reboot. P2PDMA needs no hooks.",
	  .log = "nvme|NVMe" },
	{ "client-hooks", client_hooks, BY_NVFS, STAGE_DRIVER, REASON(STORAGE_DRIVER), SEEN,
	  "Install a client that was built with GDS support; for NFS, that of DOCA or MLNX_OFED."
	},
	{ "peer-memory", peer_memory, BY_RDMA, STAGE_DRIVER, REASON(NO_DRIVER), POSSIBLE,
	  "Run modprobe nvidia_peermem, unless cuFile is set to use dma-buf.", .log = "peer" },
	{ "no-ais", no_ais, BY_AIS, STAGE_PROGRAM, REASON(NO_DRIVER), SEEN,
	  "Install amdgpu-dkms from a release of ROCm that has hipFile." },
	{ "kernel-without-p2pdma", no_kernel_p2pdma, BY_PEER_MEMORY, STAGE_DRIVER,
	  REASON(NO_DRIVER), SEEN, "Boot a kernel that has it." },
	{ "old-kernel", old_kernel, BY_P2PDMA | BY_KERNEL, STAGE_DRIVER, REASON(NO_DRIVER),
	  INFERRED, "For P2PDMA, boot Linux 6.2 or later, or that of RHEL 9.4 or later." },
	{ "static-bar", static_bar, BY_P2PDMA, STAGE_DRIVER, REASON(NO_DRIVER), SEEN,
	  "For P2PDMA, load the open nvidia module, 570 or later, with NVreg_RegistryDwords=\"RmForceDisableIomapWC=1\". Before release 580 add RMForceStaticBar1=2, and before Hopper ForceP2P=0. With RMForceStaticBar1=1, a GPU whose BAR1 is smaller than its memory does not start."
	},
	{ "no-p2p-memory", no_p2p_memory, BY_P2PDMA, STAGE_DRIVER, REASON(NO_DRIVER), POSSIBLE,
	  "If that stays so while CUDA runs, check that the driver is 570 or later, and that BAR1 is larger than the GPU's memory."
	},
	{ "apu", apu, BY_AIS, STAGE_DRIVER, REASON(NO_DRIVER), SEEN, "Use a discrete GPU." },
	{ "virtual-function", virtual_function, BY_AIS, STAGE_DRIVER, REASON(NO_DRIVER), SEEN,
	  "Use the whole GPU, on the host." },
	{ "ais-off", ais_off, BY_AIS, STAGE_DRIVER, REASON(NO_DRIVER), INFERRED,
	  "Its BAR must cover its memory: enable Resizable BAR and Above 4G Decoding in the firmware. In a virtual machine, it must not be a virtual function."
	},
	{ "host-bridge", route_refused, BY_PEER_MEMORY, STAGE_DRIVER, REASON(DEVICE), INFERRED,
	  SAME_SWITCH },
	{ "host-bridge", route_doubtful, BY_PEER_MEMORY, STAGE_DRIVER, REASON(DEVICE), POSSIBLE,
	  SAME_SWITCH },
	{ "acs", redirected, BY_ANY, STAGE_DRIVER, REASON(DEVICE), POSSIBLE,
	  "That is slower, and some machines refuse it. Turn ACS off in the firmware, or boot with pci=disable_acs_redir= and the bridges' addresses."
	},
	{ "iommu", iommu, BY_NVFS | BY_P2PDMA, STAGE_DRIVER, REASON(DEVICE), POSSIBLE,
	  "NVIDIA does not promise that GDS works so. " NO_IOMMU,
	  .log = "IOMMU|iommu" },
	{ "virtual-machine", ais_in_guest, BY_AIS, STAGE_DRIVER, REASON(DEVICE), POSSIBLE,
	  "Run on the host, or pass both the GPU and the drive through, behind one PCIe switch." },
	{ "p2pdma-declined", p2pdma_declined, BY_P2PDMA, STAGE_PROGRAM, REASON(P2PDMA_UNUSED),
	  INFERRED,
	  "P2PDMA needs use_pci_p2pdma in cufile.json, RmForceDisableIomapWC=1 for the driver, libcufile 1.13 or later, and an A100, L4, L40 or newer GPU. With CUFILE_LOGGING_LEVEL=DEBUG, cufile.log says more.",
	  .last_resort = true, .log = "P2P|p2p|compatible mode" },
	{ "hip-runtime", old_runtime, BY_AIS, STAGE_PROGRAM, REASON(NO_DRIVER), POSSIBLE,
	  "Use the HIP runtime of the ROCm release that hipFile came with.", .last_resort = true },
	{ }
};
