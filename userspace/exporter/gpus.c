// SPDX-License-Identifier: GPL-2.0
/* The names of GPUs, spelled as the vendors' own exporters spell them. */
#include <stdio.h>
#include <stdlib.h>

#include "collect.h"

#define AMD_ID_BYTES	8

static const struct metric info = {
	"gpuio_gpu_info", GAUGE, "A GPU's names, for joins with other exporters."
};

const char *gpu_pci(const struct scrape *scrape, int gpu)
{
	for (size_t i = 0; i < scrape->nr_gpus; i++)
		if (scrape->gpus[i]->gpu == gpu)
			return scrape->gpus[i]->pci;
	return "";
}

char *gpu_labels(const struct scrape *scrape, int gpu)
{
	unsigned int domain, bus, slot, function;
	char name[16] = "unknown", bus_id[40] = "";

	if (gpu != GPUIO_NONE)
		snprintf(name, sizeof(name), "gpu%d", gpu);
	/* dcgm-exporter's spelling. */
	if (sscanf(gpu_pci(scrape, gpu), "%x:%x:%x.%x", &domain, &bus, &slot, &function) == 4)
		snprintf(bus_id, sizeof(bus_id), "%08X:%02X:%02X.%X", domain, bus, slot, function);
	return labels("", "gpu", name, "pci_bus_id", bus_id, NULL);
}

static void add_info(struct scrape *scrape, const struct gpuio_record *gpu)
{
	char uuid[GPUIO_UUID_TEXT], amd_uuid[GPUIO_UUID_TEXT] = "", pci_id[24];
	char *base = gpu_labels(scrape, gpu->gpu);
	uint8_t id[16];

	/* AMD SMI spreads the unique ID and the device ID over an RFC 4122 UUID. */
	if (gpuio_gpu_uuid(gpu->pci, uuid, id) == AMD_ID_BYTES)
		snprintf(amd_uuid, sizeof(amd_uuid),
			 "%02xff%04x-0000-1000-80%02x-%02x%02x%02x%02x%02x%02x", id[0],
			 gpu->pci_device, id[1], id[2], id[3], id[4], id[5], id[6], id[7]);
	snprintf(pci_id, sizeof(pci_id), "%04x:%04x", gpu->pci_vendor, gpu->pci_device);
	page_add(&scrape->page, &info, 1, base, "pci", gpu->pci, "pci_id", pci_id, "UUID", uuid,
		 "gpu_uuid", amd_uuid, NULL);
	free(base);
}

static int take_gpu(struct gpuio_record *gpu, void *arg)
{
	struct scrape *scrape = arg;

	scrape->gpus = need(reallocarray(scrape->gpus, scrape->nr_gpus + 1, sizeof(*scrape->gpus)));
	scrape->gpus[scrape->nr_gpus++] = gpuio_record_keep(gpu);
	add_info(scrape, gpu);
	return 0;
}

int collect_gpus(struct scrape *scrape)
{
	return gpuio_dump(scrape->conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS, take_gpu,
			  scrape);
}
