// SPDX-License-Identifier: GPL-2.0
/* Series for the storage that GPUs use, and for the reasons of the fallback. */
#include <limits.h>
#include <stdlib.h>

#include "collect.h"

static const struct metric route_bytes = {
	"gpuio_route_bytes_total", COUNTER, "Bytes moved between a GPU and a drive or mount."
}, route_operations = {
	"gpuio_route_operations_total", COUNTER, "Successful transfers with a drive or mount."
}, route_errors = {
	"gpuio_route_errors_total", COUNTER, "Failed or refused transfers with a drive or mount."
}, reason_bytes = {
	"gpuio_fallback_reason_bytes_total", COUNTER, "Fallback bytes by their reason."
}, reason_operations = {
	"gpuio_fallback_reason_operations_total", COUNTER, "Fallback transfers by their reason."
};

/* A route keeps its first name, so that its series outlive an unmount. */
static const char *storage_labels(const struct scrape *scrape, struct admission *admission,
				  const struct gpuio_row *row)
{
	struct member *route = admission_see(admission, row->gpu, row->device);
	char name[PATH_MAX], *gpu;
	int relation;

	if (!route->admitted)
		return "device=\"overflow\"";
	if (!route->labels) {
		relation = gpuio_pcie_relation(gpu_pci(scrape, row->gpu), row->device);
		gpu = gpu_labels(scrape, row->gpu);
		route->labels = labels(gpu, "device", gpuio_storage_name(row, name, sizeof(name)),
				       "relation", gpuio_name(GPUIO_NAMES_RELATION, relation),
				       NULL);
		free(gpu);
	}
	return route->labels;
}

static void add_route(struct scrape *scrape, struct admission *admission,
		      const struct gpuio_row *row)
{
	char *list = labels(storage_labels(scrape, admission, row), "fstype", row->filesystem,
			    "path", gpuio_name(GPUIO_NAMES_PATH, row->path),
			    "direction", gpuio_name(GPUIO_NAMES_DIRECTION, row->direction), NULL);

	page_add(&scrape->page, &route_bytes, row->counters.bytes, list, NULL);
	page_add(&scrape->page, &route_operations, row->counters.ops, list, NULL);
	if (row->counters.errors)
		page_add(&scrape->page, &route_errors, row->counters.errors, list,
			 "errno", gpuio_name(GPUIO_NAMES_ERRNO, row->error), NULL);
	free(list);
}

static void add_reason(struct scrape *scrape, const struct gpuio_row *row)
{
	const char *reason = gpuio_name(GPUIO_NAMES_REASON, row->reason);
	char *gpu = gpu_labels(scrape, row->gpu);

	page_add(&scrape->page, &reason_bytes, row->counters.bytes, gpu, "reason", reason, NULL);
	page_add(&scrape->page, &reason_operations, row->counters.ops, gpu, "reason", reason, NULL);
	free(gpu);
}

void collect_routes(struct scrape *scrape, struct admission *admission)
{
	for (const struct gpuio_row *row = scrape->system->routes; row; row = row->next) {
		if (row->path >= NR_PATHS)
			continue;
		add_route(scrape, admission, row);
		if (row->path == GPUIO_ACCT_PATH_FALLBACK)
			add_reason(scrape, row);
	}
}
