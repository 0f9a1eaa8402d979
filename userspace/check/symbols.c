// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "symbols.h"

#define FRESH_MS	1000

static unsigned int features_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum feature feature;
	} functions[] = {
		{ "kfd_ais_rw_file", FEATURE_AIS },
		{ "pci_p2pdma_add_resource", FEATURE_P2PDMA },
		{ "dma_pci_p2pdma_supported", FEATURE_P2PDMA_MAPPING },
		{ "register_kprobes", FEATURE_KPROBES },
		{ "uprobe_register", FEATURE_UPROBES },
	}, hooks[] = {
		{ "nvme_v", FEATURE_NVME_HOOKS },
		{ "nvme_rdma_", FEATURE_NVME_RDMA_HOOKS },
		{ "rpcrdma_", FEATURE_NFS_HOOKS },
		{ "lustre_", FEATURE_LUSTRE_HOOKS },
		{ "beegfs_", FEATURE_BEEGFS_HOOKS },
		{ "scatefs_", FEATURE_SCATEFS_HOOKS },
		{ "scsi_", FEATURE_SCSI_HOOKS },
		{ "sfxv_", FEATURE_VENDOR_DISK_HOOKS },
		{ "nvmesh_", FEATURE_VENDOR_DISK_HOOKS },
	};
	unsigned int features = FEATURE_ANY_HOOKS;

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (*name == *functions[i].prefix &&
		    !strncmp(name, functions[i].prefix, strlen(functions[i].prefix)))
			return functions[i].feature;
	/* The callbacks with which it lists a stack's members; they cannot be inlined. */
	if (strstr(name, "slave") && strstr(name, "[amdgpu]") &&
	    (strstr(name, "ais_") || strstr(name, "filldir")))
		return FEATURE_AIS_STACKS;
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
