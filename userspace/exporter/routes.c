// SPDX-License-Identifier: GPL-2.0
/* Series for the storage that GPUs use, and for the reasons of the fallback. */
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect.h"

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
};

/**
 * struct share - The part of a row that was counted while its device number had one name
 * @next: the row's next share or NULL
 * @storage: what the name stood for
 * @counts: its part
 */
struct share {
	struct share *next;
	const struct member *storage;
	uint64_t counts[NR_QUANTITIES];
};

/* A route row. Its @counts are the sum of its @shares. */
struct route {
	struct {
		int path, source, direction, gpu, reason, error;
		uint32_t device;
		char filesystem[sizeof(((struct gpuio_row *)0)->filesystem)];
	} key;
	struct share *shares;
	uint64_t counts[NR_QUANTITIES];
};

static int compare_routes(const void *left, const void *right)
{
	const struct route *a = left, *b = right;

	return memcmp(&a->key, &b->key, sizeof(a->key));
}

static void free_route(void *node)
{
	struct route *route = node;

	for (struct share *share; (share = route->shares); free(share))
		route->shares = share->next;
	free(route);
}

void routes_reset(struct routes *routes, unsigned int limit)
{
	tdestroy(routes->tree, free_route);
	routes->tree = NULL;
	admission_reset(&routes->admission, limit);
}

static struct route *route_of(struct routes *routes, const struct gpuio_row *row)
{
	struct route wanted = {
		.key = { row->path, row->source, row->direction, row->gpu, row->reason, row->error,
			 row->device },
	};
	struct route **found;

	snprintf(wanted.key.filesystem, sizeof(wanted.key.filesystem), "%s", row->filesystem);
	found = need(tsearch(&wanted, &routes->tree, compare_routes));
	if (*found == &wanted)
		*found = memcpy(need(malloc(sizeof(wanted))), &wanted, sizeof(wanted));
	return *found;
}

/* FNV-1a */
static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
	return hash;
}

/* What a row's device number stands for now. */
static const struct member *storage_of(const struct scrape *scrape, struct routes *routes,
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
	return storage;
}

/*
 * The kernel gives an unmounted filesystem's number to the next. So what a row has gained
 * goes to the name that it has now, and a series outlives an unmount without growing.
 */
static void book_gain(const struct scrape *scrape, struct routes *routes, struct route *route,
		      const struct gpuio_row *row)
{
	const uint64_t counts[NR_QUANTITIES] = {
		[BYTES] = row->counters.bytes,
		[OPERATIONS] = row->counters.ops,
		[ERRORS] = row->counters.errors,
	};
	struct share **link = &route->shares;
	const struct member *storage;

	if (!memcmp(counts, route->counts, sizeof(counts)))
		return;
	storage = storage_of(scrape, routes, row);
	while (*link && (*link)->storage != storage)
		link = &(*link)->next;
	if (!*link) {
		*link = need(calloc(1, sizeof(**link)));
		(*link)->storage = storage;
	}
	for (int i = 0; i < NR_QUANTITIES; i++)
		(*link)->counts[i] += counts[i] - route->counts[i];
	memcpy(route->counts, counts, sizeof(counts));
}

static void add_share(struct page *page, const struct gpuio_row *row, const struct share *share)
{
	char *list = labels(share->storage->labels ?: "device=\"overflow\"",
			    "fstype", row->filesystem,
			    "path", gpuio_name(GPUIO_NAMES_PATH, row->path),
			    "direction", gpuio_name(GPUIO_NAMES_DIRECTION, row->direction), NULL);

	page_add(page, &route_bytes, share->counts[BYTES], list, NULL);
	page_add(page, &route_operations, share->counts[OPERATIONS], list, NULL);
	if (share->counts[ERRORS])
		page_add(page, &route_errors, share->counts[ERRORS], list,
			 "errno", gpuio_name(GPUIO_NAMES_ERRNO, row->error), NULL);
	free(list);
}

static void add_bypass(struct page *page, const struct gpuio_row *row, const struct share *share)
{
	const char *direction = gpuio_name(GPUIO_NAMES_DIRECTION, row->direction);
	const char *storage = share->storage->labels ?: "device=\"overflow\"";

	if (row->path == GPUIO_ACCT_PATH_CACHE) {
		page_add(page, &cached_bytes, share->counts[BYTES], storage, NULL);
		return;
	}
	page_add(page, &bypass_bytes, share->counts[BYTES], storage, "direction", direction, NULL);
	if (share->counts[ERRORS])
		page_add(page, &bypass_errors, share->counts[ERRORS], storage,
			 "direction", direction,
			 "errno", gpuio_name(GPUIO_NAMES_ERRNO, row->error), NULL);
}

static void add_route(struct scrape *scrape, struct routes *routes, const struct gpuio_row *row)
{
	struct route *route = route_of(routes, row);

	book_gain(scrape, routes, route, row);
	for (const struct share *share = route->shares; share; share = share->next)
		(row->path < NR_PATHS ? add_share : add_bypass)(&scrape->page, row, share);
}

static void add_reason(struct scrape *scrape, const struct gpuio_row *row)
{
	const char *reason = gpuio_name(GPUIO_NAMES_REASON, row->reason);
	char *gpu = gpu_labels(scrape, row->gpu);

	page_add(&scrape->page, &reason_bytes, row->counters.bytes, gpu, "reason", reason, NULL);
	page_add(&scrape->page, &reason_operations, row->counters.ops, gpu, "reason", reason, NULL);
	free(gpu);
}

void collect_routes(struct scrape *scrape, struct routes *routes)
{
	for (const struct gpuio_row *row = scrape->system->routes; row; row = row->next) {
		if (row->path >= NR_PATHS)
			continue;
		add_route(scrape, routes, row);
		if (row->path == GPUIO_ACCT_PATH_FALLBACK)
			add_reason(scrape, row);
	}
	for (const struct gpuio_row *row = scrape->system->bypass; row; row = row->next)
		add_route(scrape, routes, row);
}
