// SPDX-License-Identifier: GPL-2.0
/* The names of GPUs, spelled as the vendors' own exporters spell them. */
#include <stdio.h>
#include <stdlib.h>

#include "collect/usage.h"
#include "series.h"

#define AMD_ID_BYTES	8

static const struct metric info = {
	"gpuio_gpu_info", GAUGE, "A GPU's names, for joins with other exporters."
};

const char *gpu_pci(const struct scrape *scrape, int gpu)
{
	const struct gpu *found = view_gpu(&scrape->view, gpu);

	return found ? found->record->pci : "";
}

char *gpu_labels(const struct scrape *scrape, int gpu)
{
	unsigned int domain, bus, slot, function;
	char bus_id[40] = "";

	/* dcgm-exporter's spelling. */
	if (sscanf(gpu_pci(scrape, gpu), "%x:%x:%x.%x", &domain, &bus, &slot, &function) == 4)
		snprintf(bus_id, sizeof(bus_id), "%08X:%02X:%02X.%X", domain, bus, slot, function);
	return labels("", "gpu", gpu_name(gpu).s, "pci_bus_id", bus_id, NULL);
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

void add_gpus(struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->view.gpu_count; i++)
		add_info(scrape, scrape->view.gpus[i].record);
}
