// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "filesystems.h"

#define ON_A_DRIVE	(BY_NVFS | BY_PEER_MEMORY)

/*
 * cufile.json has a use_pci_p2pdma for each network filesystem, but NVIDIA supports P2PDMA on
 * none of them. hipFile tries any other type only if it is told to.
 */
static const struct filesystem filesystems[] = {
	{ "", ON_A_DRIVE, "" },
	{ "ext4", ON_A_DRIVE, "" },
	{ "xfs", ON_A_DRIVE, "" },
	{ "nfs", BY_NVFS, "fs.nfs", FEATURE_NFS_HOOKS },
	{ "nfs4", BY_NVFS, "fs.nfs", FEATURE_NFS_HOOKS },
	{ "lustre", BY_NVFS, "fs.lustre", FEATURE_LUSTRE_HOOKS },
	{ "beegfs", BY_NVFS, "fs.beegfs", FEATURE_BEEGFS_HOOKS },
	{ "scatefs", BY_NVFS, "fs.scatefs", FEATURE_SCATEFS_HOOKS },
	{ "wekafs", BY_RDMA, "fs.weka" },
	{ "gpfs", BY_RDMA, "fs.gpfs" },
	{ "virtiofs", BY_P2PDMA, "fs.virtiofs" },
	{ NULL, 0, "" }
};

const struct filesystem *filesystem_named(const char *type)
{
	const struct filesystem *filesystem = filesystems;

	while (filesystem->type && strcmp(filesystem->type, type))
		filesystem++;
	return filesystem;
}
