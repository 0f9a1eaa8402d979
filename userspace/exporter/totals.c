// SPDX-License-Identifier: GPL-2.0
/* Series for each GPU's transfers, library calls and other events. */
#include <stdlib.h>

#include "series.h"

struct row_metric {
	struct metric metric;
	size_t offset;
};

#define COUNTED(member, ...)	{ { __VA_ARGS__ }, offsetof(struct gpuio_counters, member) }

static const struct row_metric transfers[] = {
	COUNTED(bytes, "gpuio_bytes_total", COUNTER, "Bytes moved between storage and a GPU."),
	COUNTED(ops, "gpuio_operations_total", COUNTER, "Successful transfers."),
	COUNTED(errors, "gpuio_errors_total", COUNTER, "Failed or refused transfers."),
	COUNTED(unaligned, "gpuio_unaligned_operations_total", COUNTER,
		"Successful transfers that were not aligned to 4 KiB."),
	COUNTED(in_flight, "gpuio_operations_in_flight", GAUGE, "Transfers that have not ended."),
	COUNTED(oldest_age, "gpuio_oldest_operation_age_seconds", GAUGE,
		"Age of the oldest transfer in flight."),
	{}
};

/* Named apart from the transfers, which hold the same bytes. */
static const struct row_metric calls[] = {
	COUNTED(bytes, "gpuio_library_bytes_total", COUNTER,
		"Bytes of library calls and batch entries, on any path."),
	COUNTED(ops, "gpuio_library_calls_total", COUNTER, "Successful calls and batch entries."),
	COUNTED(errors, "gpuio_library_errors_total", COUNTER, "Failures that the program saw."),
	COUNTED(latency_sum, "gpuio_library_call_seconds_total", COUNTER,
		"Summed duration of successful calls and batch entries."),
	COUNTED(in_flight, "gpuio_library_calls_in_flight", GAUGE, "Calls that have not ended."),
	COUNTED(oldest_age, "gpuio_library_oldest_call_age_seconds", GAUGE,
		"Age of the oldest call in flight."),
	{}
};

static const struct row_metric bypass[] = {
	COUNTED(ops, "gpuio_bypass_operations_total", COUNTER,
		"Successful reads, writes and page faults outside the libraries."),
	COUNTED(in_flight, "gpuio_bypass_operations_in_flight", GAUGE,
		"Those that have not ended."),
	COUNTED(oldest_age, "gpuio_bypass_oldest_operation_age_seconds", GAUGE,
		"Age of the oldest of them in flight."),
	{}
};

static const struct row_metric events[] = {
	COUNTED(ops, "gpuio_events_total", COUNTER, "Successful operations other than transfers."),
	COUNTED(errors, "gpuio_event_errors_total", COUNTER,
		"Failed operations other than transfers."),
	COUNTED(latency_sum, "gpuio_event_seconds_total", COUNTER,
		"Summed duration of operations other than transfers."),
	{}
};

static const struct row_metric registrations[] = {
	COUNTED(ops, "gpuio_registered_buffers", GAUGE, "Buffers that are registered now."),
	COUNTED(bytes, "gpuio_registered_bytes", GAUGE, "Size of the registered buffers."),
	{}
};

static const struct metric sizes = {
	"gpuio_operation_size_bytes", HISTOGRAM, "Size of successful transfers."
}, durations = {
	"gpuio_operation_duration_seconds", HISTOGRAM, "Duration of successful transfers."
}, bypass_sizes = {
	"gpuio_bypass_operation_size_bytes", HISTOGRAM, "Size of I/O outside the libraries."
}, bypass_durations = {
	"gpuio_bypass_operation_duration_seconds", HISTOGRAM,
	"Duration of I/O outside the libraries."
}, path_bytes = {
	"gpuio_path_bytes_total", COUNTER, "All bytes of GPU programs, each on one path."
}, io_time = {
	"gpuio_io_seconds_total", COUNTER, "Wall-clock time in which any I/O was under way."
};

static void add_counters(struct page *page, const struct row_metric *table,
			 const struct gpuio_row *row, const char *list)
{
	for (; table->metric.name; table++)
		page_add(page, &table->metric,
			 *(const uint64_t *)((const char *)&row->counters + table->offset), list,
			 NULL);
}

static void add_histograms(struct scrape *scrape, const struct gpuio_row *row, const char *list)
{
	const struct gpuio_buckets *edges = scrape->view.status->edges;
	bool past = row->path == GPUIO_ACCT_PATH_BYPASS;

	if (!row->counters.ops)
		return;
	page_add_histogram(&scrape->page, past ? &bypass_sizes : &sizes, row->counters.bytes,
			   &row->hist[GPUIO_HIST_SIZE], &edges[GPUIO_HIST_SIZE], list);
	page_add_histogram(&scrape->page, past ? &bypass_durations : &durations,
			   row->counters.latency_sum, &row->hist[GPUIO_HIST_LATENCY],
			   &edges[GPUIO_HIST_LATENCY], list);
}

static void add_stats(struct scrape *scrape, const struct gpuio_row *row)
{
	const char *direction = gpuio_name(GPUIO_NAMES_DIRECTION, row->direction);
	const char *path = gpuio_name(GPUIO_NAMES_PATH, row->path);
	char *gpu, *list = NULL;

	if (gpuio_coverage(scrape->system, row->path)->state == GPUIO_ACCT_COVERAGE_STATE_NONE)
		return;
	gpu = gpu_labels(scrape, row->gpu);
	if (row->path < NR_PATHS) {
		list = labels(gpu, "path", path, "direction", direction,
			      "source", gpuio_name(GPUIO_NAMES_SOURCE, row->source), NULL);
		add_counters(&scrape->page, transfers, row, list);
		add_histograms(scrape, row, list);
	} else if (row->path <= GPUIO_ACCT_PATH_BATCH) {
		list = labels(gpu, "kind", path, "direction", direction, NULL);
		add_counters(&scrape->page, calls, row, list);
	} else if (row->path == GPUIO_ACCT_PATH_BYPASS) {
		list = labels(gpu, "direction", direction, NULL);
		add_counters(&scrape->page, bypass, row, list);
		add_histograms(scrape, row, list);
	}
	free(list);
	free(gpu);
}

/* Prometheus sees no increase in a series that begins with its first error. */
static void add_zeros(struct scrape *scrape, int gpu)
{
	const struct gpuio_status *status = scrape->view.status;

	for (const struct gpuio_source *from = status->sources; from; from = from->next) {
		struct gpuio_row row = {
			.path = GPUIO_ACCT_PATH_FASTPATH, .source = from->id, .gpu = gpu
		};

		if (from->state != GPUIO_ACCT_SOURCE_STATE_ACTIVE ||
		    from->id == GPUIO_ACCT_SOURCE_LIBRARY)
			continue;
		/* That hook sees the fallback, whose rows name the library that issued it. */
		if (from->id == GPUIO_ACCT_SOURCE_FILE) {
			row.path = GPUIO_ACCT_PATH_FALLBACK;
			row.source = GPUIO_ACCT_SOURCE_LIBRARY;
		}
		for (row.direction = 0; row.direction < NR_DIRECTIONS; row.direction++)
			add_stats(scrape, &row);
	}
	for (int direction = 0; direction < NR_DIRECTIONS; direction++)
		add_stats(scrape, &(struct gpuio_row){
			.path = GPUIO_ACCT_PATH_BYPASS, .direction = direction, .gpu = gpu
		});
}

static void add_event(struct scrape *scrape, const struct gpuio_row *row)
{
	const struct row_metric *table = registrations;
	char *gpu = gpu_labels(scrape, row->gpu), *list;

	if (row->event == GPUIO_ACCT_EVENT_BUF_REGISTERED) {
		list = labels(gpu, "source", "library", NULL);
	} else if (row->event == GPUIO_ACCT_EVENT_NVFS_MAPPED) {
		list = labels(gpu, "source", "nvfs", NULL);
	} else {
		list = labels(gpu, "event", gpuio_name(GPUIO_NAMES_EVENT, row->event), NULL);
		table = events;
	}
	add_counters(&scrape->page, table, row, list);
	free(list);
	free(gpu);
}

/* The terms of the share. With one of them missing, a ratio of the others would mislead. */
static void add_paths(struct scrape *scrape)
{
	static const int paths[] = {
		GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_PATH_UNCLASSIFIED,
		GPUIO_ACCT_PATH_BYPASS,
	};
	const struct gpuio_record *system = scrape->system;
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	for (int i = 0; i < BYTE_COVERAGES; i++)
		if (gpuio_coverage(system, covered_path(i))->state ==
		    GPUIO_ACCT_COVERAGE_STATE_NONE)
			return;
	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
		const struct gpuio_row *rows = paths[i] == GPUIO_ACCT_PATH_BYPASS ?
					       system->bypass_stats : system->stats;

		filter.path = paths[i];
		for (filter.direction = 0; filter.direction < NR_DIRECTIONS; filter.direction++)
			page_add(&scrape->page, &path_bytes, gpuio_sum(rows, &filter).bytes, "",
				 "path", gpuio_name(GPUIO_NAMES_PATH, filter.path),
				 "direction", gpuio_name(GPUIO_NAMES_DIRECTION, filter.direction),
				 NULL);
	}
}

void add_totals(struct scrape *scrape)
{
	const struct gpuio_row *row;

	add_zeros(scrape, GPUIO_NONE);
	for (size_t i = 0; i < scrape->view.gpu_count; i++)
		add_zeros(scrape, scrape->view.gpus[i].record->gpu);
	for (row = scrape->system->stats; row; row = row->next)
		add_stats(scrape, row);
	for (row = scrape->system->bypass_stats; row; row = row->next)
		add_stats(scrape, row);
	add_paths(scrape);
	page_add(&scrape->page, &io_time, scrape->system->io_time, "", NULL);
	for (row = scrape->system->events; row; row = row->next)
		add_event(scrape, row);
}
