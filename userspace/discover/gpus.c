// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <gpuio.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "gpus.h"

#define MAX_GPUS	256
#define MAX_PARTITIONS	8
#define NVIDIA_MAJOR	195
#define DRM_MAJOR	226
#define KFD_NODE	"/sys/class/kfd/kfd/topology/nodes/%d"

struct gpu {
	int number;
	char pci[24];
	uint32_t nodes[MAX_PARTITIONS + 1];
	uint32_t kfd_ids[MAX_PARTITIONS];
	size_t node_count;
	size_t kfd_count;
};

struct gpus {
	struct gpu gpu[MAX_GPUS];
	size_t count;
};

static int collect(struct gpuio_record *record, void *arg)
{
	struct gpus *gpus = arg;

	if (gpus->count < MAX_GPUS && record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT) {
		struct gpu *gpu = &gpus->gpu[gpus->count++];

		gpu->number = record->gpu;
		snprintf(gpu->pci, sizeof(gpu->pci), "%s", record->pci);
	}
	return 0;
}

static struct gpu *gpu_at(struct gpus *gpus, unsigned int domain, unsigned int location)
{
	char pci[24];

	snprintf(pci, sizeof(pci), "%04x:%02x:%02x.%x", domain, location >> 8 & 0xff,
		 location >> 3 & 0x1f, location & 7);
	for (size_t i = 0; i < gpus->count; i++)
		if (!strcmp(gpus->gpu[i].pci, pci))
			return &gpus->gpu[i];
	return NULL;
}

/* KFD has a node for each CPU and each partition, whose number takes the PCI function's bits. */
static void read_kfd_topology(struct gpus *gpus)
{
	for (int node = 0; sysfs_exists(KFD_NODE, node); node++) {
		long id = sysfs_number(KFD_NODE "/gpu_id", node);
		long domain = sysfs_value("domain ", KFD_NODE "/properties", node);
		long location = sysfs_value("location_id ", KFD_NODE "/properties", node);
		long minor = sysfs_value("drm_render_minor ", KFD_NODE "/properties", node);
		struct gpu *gpu = gpu_at(gpus, domain, location) ?:
				  gpu_at(gpus, domain, location & ~7);

		if (id <= 0 || !gpu || gpu->kfd_count == MAX_PARTITIONS)
			continue;
		gpu->kfd_ids[gpu->kfd_count++] = id;
		if (minor > 0)
			gpu->nodes[gpu->node_count++] = makedev(DRM_MAJOR, minor);
	}
}

static int announce(struct gpuio *conn, struct gpu *gpu)
{
	long minor = sysfs_value("Device Minor:", "/proc/driver/nvidia/gpus/%s/information",
				 gpu->pci);
	char text[GPUIO_UUID_TEXT];
	uint8_t uuid[16];
	bool named = gpuio_gpu_uuid(gpu->pci, text, uuid) > 0;
	int err;

	if (minor >= 0)
		gpu->nodes[gpu->node_count++] = makedev(NVIDIA_MAJOR, minor);
	err = gpuio_gpu_set(conn, gpu->number, named ? uuid : NULL, gpu->nodes, gpu->node_count,
			    gpu->kfd_ids, gpu->kfd_count);
	return err == -ENODEV ? 0 : err;
}

int gpus_announce(struct gpuio *conn)
{
	struct gpus gpus = {};
	int err = gpuio_dump(conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS, collect, &gpus);

	read_kfd_topology(&gpus);
	for (size_t i = 0; i < gpus.count && !err; i++)
		err = announce(conn, &gpus.gpu[i]);
	return err ? failure(err, "naming the GPUs", gpuio_error(conn)) : STATUS_FINE;
}
