// SPDX-License-Identifier: GPL-2.0
/* Rules on a file, its filesystem and mount, and the devices under it. */
#include <linux/fs.h>
#include <string.h>
#include <sys/stat.h>

#include "common/sysfs.h"
#include "rules.h"

#define JOURNALED_FILE	"unsupported ext4 inode flags"

/* An overlay has a rule of its own. */
static bool lacks(const struct evidence *is, enum fastpath fastpaths)
{
	return !(is->filesystem->fastpaths & fastpaths) && !is_on(is, "overlay");
}

static bool takes_any_filesystem(const struct evidence *is)
{
	return is->fastpaths & BY_AIS &&
	       variable_flag(is->job->environment, "HIPFILE_UNSUPPORTED_FILE_SYSTEMS") ==
	       SETTING_TRUE;
}

static char *file_type(const struct evidence *is)
{
	mode_t mode = is->file.mode;

	/* --check takes a directory for the files in it. */
	return finding(mode && !S_ISREG(mode) && !S_ISBLK(mode) && (is->row || !S_ISDIR(mode)),
		       "It is neither a regular file nor a block device.");
}

static char *container_layer(const struct evidence *is)
{
	return finding(is_on(is, "overlay"),
		       "%s is an overlay, as a container's own layers are.", where(is));
}

static char *cufile_filesystem(const struct evidence *is)
{
	return finding(lacks(is, BY_CUFILE),
		       "%s is %s, for which cuFile has no fastpath.", where(is),
		       is->file.filesystem);
}

static char *hipfile_filesystem(const struct evidence *is)
{
	return finding(lacks(is, BY_AIS) && !takes_any_filesystem(is) && !is_on(is, "nfs,nfs4"),
		       "%s is %s, for which hipFile has no fastpath.", where(is),
		       is->file.filesystem);
}

static char *hipfile_nfs(const struct evidence *is)
{
	return finding(is_on(is, "nfs,nfs4") && !takes_any_filesystem(is),
		       "%s is NFS, on which hipFile tries its fastpath only if it is told to.",
		       where(is));
}

static bool is_tried_all_the_same(const struct evidence *is)
{
	return lacks(is, BY_AIS) && takes_any_filesystem(is) && !is_on(is, "nfs,nfs4");
}

static char *ais_without_drive(const struct evidence *is)
{
	return finding(is_tried_all_the_same(is) && !is->stack->count,
		       "%s is %s. hipFile is told to try it, but amdgpu serves only block devices and NFS.",
		       where(is), is->file.filesystem);
}

static char *hipfile_untried(const struct evidence *is)
{
	return finding(is_tried_all_the_same(is) && is->stack->count,
		       "%s is %s. hipFile is told to try it, but AMD warns that this can corrupt data.",
		       where(is), is->file.filesystem);
}

static bool asks_for_p2pdma_in_vain(const struct evidence *is)
{
	struct text key = filesystem_key(is, "use_pci_p2pdma");

	return !(is->filesystem->fastpaths & BY_P2PDMA) && wants_p2pdma(is->job) == SETTING_TRUE &&
	       settings_flag(is->job->settings, key.s) == SETTING_TRUE;
}

static char *p2pdma_unsupported(const struct evidence *is)
{
	return finding(asks_for_p2pdma_in_vain(is),
		       "%s is true in %s, so cuFile tries P2PDMA on %s. Calls fail unless its client takes GPU memory, and Linux's own does not.",
		       filesystem_key(is, "use_pci_p2pdma").s, config_of(is->job),
		       is->file.filesystem);
}

static char *kernel_filesystem(const struct evidence *is)
{
	return finding(lacks(is, BY_KERNEL) && !asks_for_p2pdma_in_vain(is),
		       "%s is %s, whose direct I/O does not take peer-to-peer memory.", where(is),
		       is->file.filesystem);
}

/*
 * A mode that is the filesystem's default is not among its options. The mount may have changed
 * or gone since the I/O, so the module's word counts for more.
 */
static const char *data_mode(const struct evidence *is)
{
	if (!is_on(is, "ext4") || S_ISBLK(is->file.mode) ||
	    module_ruled_out(is, REASON(MOUNT_OPTIONS)))
		return NULL;
	if (!*is->file.options || has_option(is->file.options, "data=ordered"))
		return module_saw(is, REASON(MOUNT_OPTIONS)) ? "without data=ordered at the time" :
							       NULL;
	if (has_option(is->file.options, "data=journal"))
		return "with data=journal";
	return has_option(is->file.options, "data=writeback") ? "with data=writeback" : "";
}

static bool lacks_journal(const struct evidence *is)
{
	char task[SYSFS_TEXT];

	return sysfs_field(task, "", "/sys/fs/ext4/%s/journal_task", is->stack->name) &&
	       !strcmp(task, "<none>");
}

static char *ext4_no_journal(const struct evidence *is)
{
	return finding(data_mode(is) && lacks_journal(is),
		       "%s is ext4 without a journal, so it cannot have the data=ordered that cuFile needs.",
		       where(is));
}

static char *ext4_mode(const struct evidence *is)
{
	const char *mode = data_mode(is);

	if (!mode || (!*mode && is->fastpaths & BY_AIS) || takes_any_filesystem(is) ||
	    lacks_journal(is))
		return NULL;
	return formatted("%s is ext4, mounted %s.", where(is), *mode ? mode :
			 "without data=ordered. cuFile needs that option spelled out");
}

static char *ext4_journals_all(const struct evidence *is)
{
	return finding(is_on(is, "ext4") && has_option(is->file.options, "data=journal"),
		       "%s is ext4, mounted with data=journal, which has no direct I/O.",
		       where(is));
}

static char *journaled_file(const struct evidence *is)
{
	return finding(is_on(is, "ext4") && is->inode_flags & FS_JOURNAL_DATA_FL,
		       "The file's data is journaled (chattr +j), so it has no direct I/O.");
}

static char *journaled_file_in_log(const struct evidence *is)
{
	return finding(is_on(is, "ext4") && log_has(is, JOURNALED_FILE),
		       "cuFile does not take the attributes of a file on %s.", where(is));
}

static char *transformed_file(const struct evidence *is)
{
	return finding(is->inode_flags & (FS_ENCRYPT_FL | FS_VERITY_FL),
		       "The filesystem %s the file's data, which the CPU must see for that.",
		       is->inode_flags & FS_VERITY_FL ? "verifies" : "encrypts");
}

static char *nfs_transport(const struct evidence *is)
{
	const char *options = is->file.options;

	return finding(is_on(is, "nfs,nfs4") && *options && !has_option(options, "proto=rdma") &&
		       !has_option(options, "proto=rdma6"),
		       "%s is NFS, mounted without proto=rdma.", where(is));
}

static char *mapped(const struct evidence *is)
{
	const struct layer *layer = stack_find(is->stack, LAYER_MAPPER);

	return finding(layer, "%s is on %s, a device of %s.", where(is), layer->name,
		       layer->detail);
}

/* Parity and encryption need the CPU. */
static bool passes_data_through(const struct layer *layer)
{
	return has_option("LVM,linear,raid0,raid1,raid10", layer->detail);
}

static char *ais_stack(const struct evidence *is)
{
	for (const struct layer *layer = is->stack->layers; layer < stack_end(is->stack); layer++)
		if ((layer->kind == LAYER_RAID || layer->kind == LAYER_MAPPER) &&
		    (!passes_data_through(layer) || machine_lacks(FEATURE_AIS_STACKS)))
			return formatted("%s is on %s (%s), which this amdgpu cannot get past.",
					 where(is), layer->name, layer->detail);
	return NULL;
}

static const struct layer *raid0_of(const struct evidence *is)
{
	const struct layer *layer = stack_find(is->stack, LAYER_RAID);

	return layer && !strcmp(layer->detail, "raid0") ? layer : NULL;
}

static char *raid_level(const struct evidence *is)
{
	const struct layer *layer = stack_find(is->stack, LAYER_RAID);

	return finding(layer && !raid0_of(is), "%s is on %s, an md array of level %s.", where(is),
		       layer->name, layer->detail);
}

static char *raid_unknown_to_udev(const struct evidence *is)
{
	const char *record = raid0_of(is) ? surroundings_udev(is->job, is->file.device) : NULL;

	return finding(record && strstr(record, "usage") && !strstr(record, "array"),
		       "The job's /run/udev lacks MD_LEVEL or MD_DEVICE_* for %s, so cuFile does not know it for RAID 0.",
		       is->stack->name);
}

static char *raid_p2pdma(const struct evidence *is)
{
	return finding(raid0_of(is) && !is->gpu->coherent && kernel_is_before(7, 1),
		       "%s is on %s, and md passes no P2PDMA before Linux 7.1.", where(is),
		       raid0_of(is)->name);
}

static char *on_loop(const struct evidence *is)
{
	const struct layer *layer = stack_find(is->stack, LAYER_LOOP);

	return finding(layer, "%s is on %s, a loop device.", where(is), layer->name);
}

/* nvidia-fs also works with a few other drivers, if they have hooks for it. */
static bool has_hooks(const struct layer *drive)
{
	if (!strncmp(drive->name, "sd", 2))
		return !machine_lacks(FEATURE_SCSI_HOOKS);
	return (!strncmp(drive->name, "sfd", 3) || !strncmp(drive->name, "nvmesh", 6)) &&
	       !machine_lacks(FEATURE_VENDOR_DISK_HOOKS);
}

static char *not_nvme(const struct evidence *is)
{
	const struct layer *drive = stack_find(is->stack, LAYER_OTHER);

	return finding(drive && !(is->nvidia_fs && is->fastpaths & BY_NVFS && has_hooks(drive)),
		       "%s is on %s, which is not an NVMe drive.", where(is), drive->name);
}

static char *nvme_transport(const struct evidence *is)
{
	for (const struct layer *layer = is->stack->layers;
	     layer < stack_end(is->stack); layer++)
		if (layer->kind == LAYER_NVME && *layer->detail &&
		    !has_option("pcie,rdma", layer->detail))
			return formatted("%s is on %s, which is NVMe over %s.", where(is),
					 layer->name, layer->detail);
	return NULL;
}

static char *on_multipath(const struct evidence *is)
{
	for (const struct layer *layer = is->stack->layers;
	     layer < stack_end(is->stack); layer++)
		if (layer->multipath)
			return formatted("%s is on %s, an NVMe multipath device.", where(is),
					 layer->name);
	return NULL;
}

/* For a drive on a fabric, amdgpu looks for the network's card instead. */
static char *multipath_on_pcie(const struct evidence *is)
{
	const struct layer *drive = stack_find(is->stack, LAYER_NVME);

	return drive && strcmp(drive->detail, "rdma") ? on_multipath(is) : NULL;
}

/* Grace's GPU memory is ordinary memory to the kernel. */
static char *multipath_in_old_kernel(const struct evidence *is)
{
	return !is->gpu->coherent && kernel_is_before(7, 1) ? on_multipath(is) : NULL;
}

static char *multipath_in_new_kernel(const struct evidence *is)
{
	return is->gpu->coherent || kernel_is_before(7, 1) ? NULL : on_multipath(is);
}

#define MOVE_IT	"Move the data to xfs, or to ext4 with data=ordered, on an NVMe drive."
#define CHATTR	"Copy the file into a directory without attributes; lsattr shows them."

const struct rule storage_rules[] = {
	{ "file-type", file_type, BY_ANY, STAGE_FILE, REASON(FILESYSTEM), SEEN,
	  "Use a regular file.", .refuses = true, .log = "file type" },
	{ "container-layer", container_layer, BY_ANY, STAGE_FILE, REASON(FILESYSTEM), SEEN,
	  "Put the data in a volume or a bind mount of xfs, or of ext4 with data=ordered.",
	  .log = "file system|filesystem|volume" },
	{ "filesystem", cufile_filesystem, BY_CUFILE, STAGE_FILE, REASON(FILESYSTEM), SEEN,
	  MOVE_IT, .log = "file system|filesystem|volume" },
	{ "filesystem", hipfile_filesystem, BY_AIS, STAGE_FILE, REASON(FILESYSTEM), SEEN, MOVE_IT },
	{ "filesystem", hipfile_nfs, BY_AIS, STAGE_FILE, REASON(FILESYSTEM), SEEN,
	  "Set HIPFILE_UNSUPPORTED_FILE_SYSTEMS=true. That needs a mount with proto=rdma, and amdgpu-dkms 31.40 or later."
	},
	{ "filesystem", ais_without_drive, BY_AIS, STAGE_DRIVER, REASON(FILESYSTEM), INFERRED,
	  "Copy the data to an NVMe drive, or reach it by NFS over RDMA." },
	{ "filesystem", hipfile_untried, BY_AIS, STAGE_DRIVER, REASON(FILESYSTEM), POSSIBLE,
	  MOVE_IT },
	{ "p2pdma-unsupported", p2pdma_unsupported, BY_NVFS | BY_RDMA | BY_KERNEL, STAGE_DRIVER,
	  REASON(CONFIGURATION), INFERRED, "Set that key to false." },
	{ "filesystem", kernel_filesystem, BY_KERNEL, STAGE_DRIVER, REASON(FILESYSTEM), INFERRED,
	  MOVE_IT },
	{ "nfs-transport", nfs_transport, BY_CUFILE | BY_AIS, STAGE_FILE, REASON(MOUNT_OPTIONS),
	  SEEN, "Mount it with -o proto=rdma,port=20049, from a server that offers RDMA.",
	  .beyond_drivers = true, .log = "NFS|nfs" },
	{ "device-mapper", mapped, BY_CUFILE | BY_KERNEL, STAGE_FILE, REASON(DEVICE), SEEN,
	  "Put the filesystem on an NVMe drive or partition itself. To join drives, use md RAID 0.",
	  .log = "block device|dm-" },
	{ "device-stack", ais_stack, BY_AIS, STAGE_DRIVER, REASON(DEVICE), INFERRED,
	  "Put the filesystem on an NVMe drive or partition itself. Newer releases of amdgpu take LVM and md on NVMe, without parity."
	},
	{ "raid-level", raid_level, BY_CUFILE, STAGE_FILE, REASON(DEVICE), SEEN,
	  "Use RAID 0 or a single NVMe drive.", .log = "RAID|raid" },
	{ "raid-udev", raid_unknown_to_udev, BY_CUFILE, STAGE_FILE, REASON(DEVICE), SEEN,
	  "Install mdadm's udev rules on the host, and run udevadm trigger.", .log = "RAID|raid" },
	{ "raid-p2pdma", raid_p2pdma, BY_P2PDMA | BY_KERNEL, STAGE_DRIVER, REASON(DEVICE), INFERRED,
	  "Use a single NVMe drive, a newer kernel, or nvidia-fs." },
	{ "loop-device", on_loop, BY_ANY, STAGE_DRIVER, REASON(DEVICE), SEEN,
	  "Copy the data out of the image, to a filesystem on an NVMe drive.",
	  .log = "block device" },
	{ "not-nvme", not_nvme, BY_ANY, STAGE_DRIVER, REASON(DEVICE), SEEN,
	  "Move the data to an NVMe drive. A virtual machine needs the drive passed through.",
	  .log = "block device" },
	{ "nvme-transport", nvme_transport, BY_ANY, STAGE_DRIVER, REASON(DEVICE), SEEN,
	  "Use a local drive, or connect over RDMA.", .beyond_drivers = true, .log = "transport" },
	{ "nvme-multipath", multipath_on_pcie, BY_AIS, STAGE_DRIVER, REASON(DEVICE), INFERRED,
	  "AIS finds no PCI device for such a drive. Boot with nvme_core.multipath=N." },
	{ "nvme-multipath", multipath_in_old_kernel, BY_P2PDMA | BY_KERNEL, STAGE_DRIVER,
	  REASON(DEVICE), INFERRED,
	  "This kernel passes no P2PDMA through one. Boot with nvme_core.multipath=N." },
	{ "nvme-multipath", multipath_in_new_kernel, BY_P2PDMA, STAGE_DRIVER, REASON(DEVICE),
	  POSSIBLE, "If cuFile does not use P2PDMA on it, boot with nvme_core.multipath=N." },
	{ "ext4-no-journal", ext4_no_journal, BY_CUFILE, STAGE_FILE, REASON(MOUNT_OPTIONS), SEEN,
	  "Unmount it, add a journal with tune2fs -j, and mount it with -o data=ordered.",
	  .log = "EXT4|ext4|mount option" },
	{ "ext4-data-mode", ext4_mode, BY_CUFILE | BY_AIS, STAGE_FILE, REASON(MOUNT_OPTIONS), SEEN,
	  "Unmount it, and mount it with -o data=ordered; a remount is not enough. Put the option in /etc/fstab too.",
	  .log = "EXT4|ext4|mount option" },
	{ "ext4-data-mode", ext4_journals_all, BY_KERNEL, STAGE_DRIVER, REASON(MOUNT_OPTIONS), SEEN,
	  "Unmount it, and mount it with -o data=ordered." },
	{ "file-attributes", journaled_file, BY_ANY, STAGE_FILE, REASON(FILESYSTEM), SEEN, CHATTR },
	{ "file-attributes", transformed_file, BY_ANY, STAGE_FILE, REASON(FILESYSTEM), SEEN,
	  CHATTR },
	{ "file-attributes", journaled_file_in_log, BY_CUFILE, STAGE_FILE, REASON(FILESYSTEM), SEEN,
	  CHATTR, .last_resort = true, .log = JOURNALED_FILE },
	{ }
};
