// SPDX-License-Identifier: GPL-2.0
/* Series for the storage that GPUs use, and for the reasons of the fallback. */
#include <stdlib.h>

#include "series.h"

static const struct metric route_bytes = {
	"gpuio_route_bytes_total", COUNTER, "Bytes moved between a GPU and a drive or mount."
}, route_operations = {
	"gpuio_route_operations_total", COUNTER, "Successful transfers with a drive or mount."
}, route_errors = {
	"gpuio_route_errors_total", COUNTER, "Failed or refused transfers with a drive or mount."
}, bypass_bytes = {
	"gpuio_bypass_bytes_total", COUNTER,
	"Bytes that storage moved to or from host memory for GPU programs, outside the libraries."
}, cached_bytes = {
	"gpuio_bypass_cached_bytes_total", COUNTER,
	"Bytes that GPU programs read from the page cache, outside the libraries."
}, bypass_errors = {
	"gpuio_bypass_errors_total", COUNTER, "Failed reads and writes outside the libraries."
}, reason_bytes = {
	"gpuio_fallback_reason_bytes_total", COUNTER, "Fallback bytes by their reason."
}, reason_operations = {
	"gpuio_fallback_reason_operations_total", COUNTER, "Fallback transfers by their reason."
}, cause_bytes = {
	"gpuio_fallback_cause_bytes_total", COUNTER,
	"Fallback bytes by the cause that the diagnosis found."
}, cause_info = {
	"gpuio_fallback_cause_info", GAUGE, "What to do about a cause."
}, storage_time = {
	"gpuio_storage_io_seconds_total", COUNTER,
	"Wall-clock time in which a drive or mount had I/O of GPU programs under way."
};

void routes_reset(struct routes *routes, unsigned int limit)
{
	ledger_clear(&routes->ledger);
	admission_reset(&routes->admission, limit);
}

/* FNV-1a */
static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
	return hash;
}

/* What a row's device number stands for now. The kernel gives that of one mount to the next. */
static const char *storage_labels(const struct scrape *scrape, struct routes *routes,
				  const struct gpuio_row *row)
{
	struct member *storage;
	char name[PATH_MAX], *gpu;
	int relation;

	gpuio_storage_name(row, name, sizeof(name));
	storage = admission_see(&routes->admission, (uint64_t)row->gpu << 32 | row->device,
				hash_of(name));
	if (storage->admitted && !storage->labels) {
		relation = gpuio_pcie_relation(gpu_pci(scrape, row->gpu), row->device);
		gpu = gpu_labels(scrape, row->gpu);
		storage->labels = labels(gpu, "device", name,
					 "relation", gpuio_name(GPUIO_NAMES_RELATION, relation),
					 NULL);
		free(gpu);
	}
	return storage->labels ?: "device=\"overflow\"";
}

static void book_route(struct page *page, const struct gpuio_row *row, const char *storage)
{
	char *list = labels(storage, "fstype", row->filesystem,
			    "path", gpuio_name(GPUIO_NAMES_PATH, row->path),
			    "direction", gpuio_name(GPUIO_NAMES_DIRECTION, row->direction), NULL);

	page_add(page, &route_bytes, row->counters.bytes, list, NULL);
	page_add(page, &route_operations, row->counters.ops, list, NULL);
	if (row->counters.errors)
		page_add(page, &route_errors, row->counters.errors, list,
			 "errno", gpuio_name(GPUIO_NAMES_ERRNO, row->error), NULL);
	free(list);
}

static void book_bypass(struct page *page, const struct gpuio_row *row, const char *storage)
{
	const char *direction = gpuio_name(GPUIO_NAMES_DIRECTION, row->direction);

	if (row->path == GPUIO_ACCT_PATH_CACHE) {
		page_add(page, &cached_bytes, row->counters.bytes, storage, NULL);
		return;
	}
	page_add(page, &bypass_bytes, row->counters.bytes, storage, "direction", direction, NULL);
	if (row->counters.errors)
		page_add(page, &bypass_errors, row->counters.errors, storage,
			 "direction", direction,
			 "errno", gpuio_name(GPUIO_NAMES_ERRNO, row->error), NULL);
}

static void book_reason(struct page *page, const struct scrape *scrape, const struct gpuio_row *row)
{
	const char *reason = gpuio_name(GPUIO_NAMES_REASON, row->reason);
	char *gpu = gpu_labels(scrape, row->gpu);

	page_add(page, &reason_bytes, row->counters.bytes, gpu, "reason", reason, NULL);
	page_add(page, &reason_operations, row->counters.ops, gpu, "reason", reason, NULL);
	free(gpu);
}

static void book_cause(struct page *page, const struct cause *cause)
{
	const struct obstacle *found = cause->obstacle;

	if (cause->topic.reason == GPUIO_NONE || !cause->decided.bytes)
		return;
	page_add(page, &cause_bytes, cause->decided.bytes, "",
		 "reason", gpuio_name(GPUIO_NAMES_REASON, cause->topic.reason),
		 "cause", found->name, "basis", basis_names[found->basis], NULL);
	page_set_info(page, &cause_info, "", "cause", found->name, "remedy", found->remedy, NULL);
}

/* A route of its own lets the storage have a name. Times overlap, so there is no overflow. */
static void book_time(struct page *page, const struct routes *routes, const struct gpuio_row *row)
{
	char name[PATH_MAX];
	uint64_t hash = hash_of(gpuio_storage_name(row, name, sizeof(name)));
	const struct member *storage = routes->admission.members;

	while (storage && !(storage->admitted && storage->key[1] == hash))
		storage = storage->next;
	if (storage || !row->device)
		page_add(page, &storage_time, row->io_time, "", "device", name, NULL);
}

void add_routes(struct scrape *scrape, struct routes *routes)
{
	struct gain gain = ledger_advance(&routes->ledger, &scrape->view, scrape->system);
	struct page *page = &routes->ledger.page;
	const struct gpuio_row *row;

	for (row = gain.inquiry.routes; row; row = row->next) {
		if (row->path < NR_PATHS)
			book_route(page, row, storage_labels(scrape, routes, row));
		if (row->path == GPUIO_ACCT_PATH_FALLBACK)
			book_reason(page, scrape, row);
	}
	for (row = gain.rows.bypass; row; row = row->next)
		if (!counters_are_idle(&row->counters))
			book_bypass(page, row, storage_labels(scrape, routes, row));
	for (row = gain.rows.storage_times; row; row = row->next)
		if (row->io_time)
			book_time(page, routes, row);
	for (const struct cause *cause = gain.inquiry.causes; cause; cause = cause->next)
		book_cause(page, cause);
	gain_free(&gain);
	page_merge(&scrape->page, page, "");
}
