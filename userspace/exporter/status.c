// SPDX-License-Identifier: GPL-2.0
/* Series about the module itself. */
#include "series.h"

static const struct metric module_info = {
	"gpuio_module_info", GAUGE, "The version of the loaded module."
}, source_state = {
	"gpuio_source_state", GAUGE, "1 for the state that a source is in."
}, coverage_info = {
	"gpuio_coverage_info", GAUGE, "How much of a path was measured since the module's load."
}, present_coverage_info = {
	"gpuio_present_coverage_info", GAUGE, "How much of a path is being measured now."
}, gap_age = {
	"gpuio_gap_age_seconds", GAUGE, "Time since a cause last hid I/O; 0 while it does."
}, lost_events = {
	"gpuio_lost_events_total", COUNTER, "What the module could not count or attribute."
}, lost_bytes = {
	"gpuio_lost_bytes_total", COUNTER, "Bytes asked for by transfers that were not counted."
}, memory = {
	"gpuio_memory_bytes", GAUGE, "Kernel memory that the module's tables use."
}, memory_limit = {
	"gpuio_memory_limit_bytes", GAUGE, "Kernel memory that the module's tables may use."
}, libraries = {
	"gpuio_watched_libraries", GAUGE, "Copies of libcufile or libhipfile that have probes."
};

void add_coverage(struct page *page, const struct metric *metric,
		  const struct gpuio_coverage *coverage, const char *base)
{
	for (int i = 0; i < COVERAGES; i++) {
		int path = covered_path(i), cause = coverage[i].cause;

		page_add(page, metric, 1, base, "path", gpuio_name(GPUIO_NAMES_PATH, path),
			 "state", gpuio_name(GPUIO_NAMES_COVERAGE_STATE, coverage[i].state),
			 "cause", cause == GPUIO_NONE ? "" : gpuio_name(GPUIO_NAMES_CAUSE, cause),
			 NULL);
	}
}

static void add_gaps(struct page *page, const struct gpuio_record *system, uint64_t now)
{
	struct gpuio_coverage ever[COVERAGES], present[COVERAGES];

	for (int i = 0; i < COVERAGES; i++) {
		ever[i] = *gpuio_coverage(system, covered_path(i));
		present[i] = gpuio_coverage_since(system, covered_path(i), now);
	}
	add_coverage(page, &coverage_info, ever, "");
	add_coverage(page, &present_coverage_info, present, "");
	for (const struct gpuio_gap *gap = system->gaps; gap; gap = gap->next)
		page_add(page, &gap_age, gap->until < now ? now - gap->until : 0, "",
			 "path", gpuio_name(GPUIO_NAMES_PATH, gap->path),
			 "cause", gpuio_name(GPUIO_NAMES_CAUSE, gap->cause), NULL);
}

static void add_state(struct page *page, const struct gpuio_source *source, int state, int value)
{
	page_add(page, &source_state, value, "", "source", source->name,
		 "state", gpuio_name(GPUIO_NAMES_SOURCE_STATE, state), NULL);
}

static void add_loss(struct page *page, int kind, uint64_t count)
{
	if (kind == GPUIO_ACCT_LOSS_KIND_BYTES)
		page_add(page, &lost_bytes, count, "", NULL);
	else
		page_add(page, &lost_events, count, "",
			 "kind", gpuio_name(GPUIO_NAMES_LOSS_KIND, kind), NULL);
}

static void add_libraries(struct page *page, int api, int count)
{
	page_add(page, &libraries, count, "", "api", gpuio_name(GPUIO_NAMES_API, api), NULL);
}

static int take_library(const struct gpuio_library *library, void *page)
{
	add_libraries(page, library->api, 1);
	return 0;
}

int add_status(struct scrape *scrape)
{
	const struct gpuio_status *status = scrape->view.status;
	struct page *page = &scrape->page;

	page_add(page, &module_info, 1, "", "version", status->version, NULL);
	page_add(page, &memory, status->memory_used, "", NULL);
	page_add(page, &memory_limit, status->memory_limit, "", NULL);
	add_gaps(page, scrape->system, status->time);

	for (const struct gpuio_source *source = status->sources; source; source = source->next) {
		for (int state = 0; state <= GPUIO_ACCT_SOURCE_STATE_FAILED; state++)
			add_state(page, source, state, 0);
		add_state(page, source, source->state, 1);
	}

	for (int kind = 0; kind <= GPUIO_ACCT_LOSS_KIND_RECORDS; kind++)
		add_loss(page, kind, 0);
	for (const struct gpuio_loss *loss = status->losses; loss; loss = loss->next)
		add_loss(page, loss->kind, loss->count);

	add_libraries(page, GPUIO_ACCT_API_CUFILE, 0);
	add_libraries(page, GPUIO_ACCT_API_HIPFILE, 0);
	return gpuio_library_dump(scrape->view.conn, take_library, page);
}
