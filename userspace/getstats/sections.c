// SPDX-License-Identifier: GPL-2.0
/* The sections of a text report that show counters. Each begins with an empty line. */
#include <inttypes.h>
#include <string.h>

#include "common/layout.h"
#include "explain.h"
#include "print.h"
#include "saved.h"

#define BAR_WIDTH	40
#define TRANSFER_LINE	"%-18s %8s %6s %6s %10s %8s %7s %10s\n"

static const char *const path_labels[] = {
	[GPUIO_ACCT_PATH_FASTPATH] = "fastpath",
	[GPUIO_ACCT_PATH_FALLBACK] = "fallback",
	[GPUIO_ACCT_PATH_UNCLASSIFIED] = "unclassified",
	[GPUIO_ACCT_PATH_CALL] = "library calls",
	[GPUIO_ACCT_PATH_BATCH] = "batch entries",
	[GPUIO_ACCT_PATH_BYPASS] = "bypass",
};

/* First those that hold each byte once. */
static const int path_order[] = {
	GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_PATH_UNCLASSIFIED,
	GPUIO_ACCT_PATH_BYPASS, GPUIO_ACCT_PATH_CALL, GPUIO_ACCT_PATH_BATCH,
};

static struct text speed(double bytes)
{
	return bytes ? text_of("%s/s", human_bytes(bytes).s) : text_of("-");
}

static void transfer_line(const struct report *report, const char *label,
			  const struct gpuio_counters *sum)
{
	bool timed = sum->ops && sum->latency_sum && !report->storage;

	fprintf(out, TRANSFER_LINE, label, human_bytes(sum->bytes).s, human_count(sum->ops).s,
		human_count(sum->errors).s, speed(per_second(report, sum, sum->bytes)).s,
		timed ? human_time(sum->latency_sum / sum->ops).s : "-",
		timed ? human_time(sum->latency_max).s : "-", speed(bytes_per_latency(sum)).s);
}

static void transfers_of_path(const struct report *report, int path, int direction)
{
	struct gpuio_counters sum = report_sum(report, path, direction);
	struct text label = text_of("  %s", path_labels[path]);
	struct gpuio_row *sources = NULL;

	if (counters_are_idle(&sum) && path > GPUIO_ACCT_PATH_FALLBACK)
		return;
	if (!report_measures(report, path)) {
		fprintf(out, "%-18s not measured\n", label.s);
		return;
	}
	if (path == GPUIO_ACCT_PATH_FASTPATH)
		sources = rows_group(report->rows.stats, report_filter(report, path, direction),
				     BY_SOURCE);
	if (sources && !sources->next && sources->source != GPUIO_NONE)
		label = text_of("%s, %s", label.s, gpuio_name(GPUIO_NAMES_SOURCE, sources->source));
	transfer_line(report, label.s, &sum);
	for (const struct gpuio_row *row = sources; row && sources->next; row = row->next)
		transfer_line(report,
			      text_of("    %s", gpuio_name(GPUIO_NAMES_SOURCE, row->source)).s,
			      &row->counters);
	rows_free(sources);

	if (sum.unaligned && path <= GPUIO_ACCT_PATH_UNCLASSIFIED)
		fprintf(out, "    %" PRIu64 " not aligned to 4 KiB\n", sum.unaligned);
	if (sum.in_flight)
		fprintf(out, "    %" PRIu64 " in flight, the oldest for %s\n", sum.in_flight,
			human_time(sum.oldest_age).s);
}

void text_transfers(const struct report *report)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct gpuio_counters past = report_sum(report, GPUIO_ACCT_PATH_BYPASS, direction);
		struct gpuio_counters sum = report_sum(report, GPUIO_ANY, direction);

		if (counters_are_idle(&sum) && counters_are_idle(&past))
			continue;
		fprintf(out, "\n" TRANSFER_LINE, direction ? "Writes" : "Reads", "Bytes", "Ops",
			"Errors", "Throughput", "Latency", "Slowest", "Bytes/lat.");
		for (size_t i = 0; i < ARRAY_SIZE(path_order); i++)
			transfers_of_path(report, path_order[i], direction);
	}
}

static struct text edge_text(enum gpuio_histogram which, uint64_t edge)
{
	if (which == GPUIO_HIST_LATENCY)
		return human_time(edge);
	if (edge && !(edge % (1 << 20)))
		return text_of("%" PRIu64 " MiB", edge >> 20);
	return text_of("%" PRIu64 " KiB", edge >> 10);
}

struct bar {
	uint64_t from, to, count;
};

/* Join the buckets within each power of two, and drop empty ones at both ends. */
static size_t make_bars(const struct gpuio_buckets *edges, const uint64_t *counts, struct bar *bars)
{
	size_t used = 0;

	for (unsigned int i = 0; i < edges->count; i++) {
		uint64_t from = edges->value[i];

		if (used == 1 && !bars[0].count && from >= 2 * bars[0].from)
			used = 0;
		if (!used || from >= 2 * bars[used - 1].from)
			bars[used++] = (struct bar){ from };
		bars[used - 1].count += counts[i];
		bars[used - 1].to = i + 1 < edges->count ? edges->value[i + 1] : UINT64_MAX;
	}
	while (used && !bars[used - 1].count)
		used--;
	return used;
}

static struct text range_text(enum gpuio_histogram which, const struct bar *bar)
{
	if (bar->to == UINT64_MAX)
		return text_of("%7s and more", edge_text(which, bar->from).s);
	return text_of("%7s - %s", edge_text(which, bar->from).s, edge_text(which, bar->to).s);
}

static void draw(const struct gpuio_buckets *edges, enum gpuio_histogram which,
		 const uint64_t *counts)
{
	uint64_t p50 = gpuio_percentile(edges, counts, 50);
	uint64_t p99 = gpuio_percentile(edges, counts, 99);
	struct bar bars[GPUIO_MAX_BUCKETS];
	size_t count = make_bars(edges, counts, bars);
	uint64_t tallest = 1;

	for (size_t i = 0; i < count; i++)
		if (bars[i].count > tallest)
			tallest = bars[i].count;
	for (const struct bar *bar = bars; bar < bars + count; bar++) {
		int length = (double)BAR_WIDTH * bar->count / tallest;

		if (bar->count && !length)
			length = 1;
		fprintf(out, "  %-17s %6s |", range_text(which, bar).s, human_count(bar->count).s);
		while (length--)
			fputc('#', out);
		fprintf(out, "%s%s\n", p50 >= bar->from && p50 < bar->to ? " p50" : "",
			p99 >= bar->from && p99 < bar->to ? " p99" : "");
	}
}

static void histograms_of(const struct view *view, const struct report *report, int path,
			  int direction)
{
	struct gpuio_filter filter = report_filter(report, path, direction);
	struct gpuio_counters sum = report_sum(report, path, direction);
	struct text what = text_of("%s %ss", path_labels[path],
				   gpuio_name(GPUIO_NAMES_DIRECTION, direction));
	uint64_t counts[GPUIO_MAX_BUCKETS];

	/* Older saved runs have only the amounts of bypass. */
	if (!sum.ops || (path == GPUIO_ACCT_PATH_BYPASS && !sum.latency_sum))
		return;
	gpuio_sum_hist(report_stats(report, path), &filter, GPUIO_HIST_SIZE, counts);
	fprintf(out, "\nSize of %s: average %s\n", what.s,
		human_bytes((double)sum.bytes / sum.ops).s);
	draw(&view->status->edges[GPUIO_HIST_SIZE], GPUIO_HIST_SIZE, counts);

	gpuio_sum_hist(report_stats(report, path), &filter, GPUIO_HIST_LATENCY, counts);
	fprintf(out, "\nLatency of %s: p50 %s, p99 %s\n", what.s,
		human_time(latency_percentile(view->status, counts, &sum, 50)).s,
		human_time(latency_percentile(view->status, counts, &sum, 99)).s);
	draw(&view->status->edges[GPUIO_HIST_LATENCY], GPUIO_HIST_LATENCY, counts);
}

void text_histograms(const struct view *view, const struct report *report)
{
	for (int direction = 0; direction < DIRECTIONS; direction++)
		for (int i = 0; i <= PATHS; i++)
			histograms_of(view, report, path_order[i], direction);
}

static enum gpuio_relation relation_of(const struct view *view, const struct report *report,
				       uint32_t device)
{
	const struct gpu *gpu = view_gpu(view, report->gpu);

	if (report->saved)
		return saved_place(report->saved, device, report->gpu)->relation;
	return gpuio_pcie_relation(gpu ? gpu->record->pci : "", device);
}

void text_routes(const struct view *view, const struct report *report)
{
	static const char *const relations[] = {
		[GPUIO_RELATION_UNKNOWN] = "-",
		[GPUIO_RELATION_SAME_SWITCH] = "same switch",
		[GPUIO_RELATION_SAME_ROOT_COMPLEX] = "same root complex",
		[GPUIO_RELATION_SAME_SOCKET] = "same socket",
		[GPUIO_RELATION_ACROSS_SOCKETS] = "across sockets",
	};
	struct gpuio_row *routes = report_routes(report, BY_PATH | BY_STORAGE);

	if (routes)
		fprintf(out, "\n%-25s %-12s %8s %6s %6s  %s\n", "Routes", "Path", "Bytes", "Ops",
			"Errors", "PCIe");
	for (const struct gpuio_row *row = routes; row; row = row->next) {
		struct text name = storage_name(report, row);
		char point[PATH_MAX];

		if (*report_mount_point(report, row, point) && !strstr(name.s, escaped(point).s))
			name = text_of("%s at %s", name.s, escaped(point).s);
		/* A mount's name is too long for its column, and too useful to cut. */
		if (strlen(name.s) > 23) {
			paragraph(out, 4, "  %s", name.s);
			*name.s = '\0';
		}
		fprintf(out, "  %s %-12s %8s %6s %6s  %s\n", fitted(name.s, 23).s,
			gpuio_name(GPUIO_NAMES_PATH, row->path), human_bytes(row->counters.bytes).s,
			human_count(row->counters.ops).s, human_count(row->counters.errors).s,
			relations[relation_of(view, report, row->device)]);
	}
	rows_free(routes);
}

void text_events(const struct report *report)
{
	struct gpuio_row *events = report_events(report);

	if (events)
		fprintf(out, "\n%-27s %6s %6s\n", "Other operations", "Ops", "Errors");
	for (const struct gpuio_row *row = events; row; row = row->next)
		if (!is_gauge(row->event))
			fprintf(out, "  %-25s %6s %6s\n", gpuio_name(GPUIO_NAMES_EVENT, row->event),
				human_count(row->counters.ops).s,
				human_count(row->counters.errors).s);
	for (const struct gpuio_row *row = events; row; row = row->next)
		if (is_gauge(row->event))
			fprintf(out, "  Registered with %s now: %s in %" PRIu64 " buffer%s\n",
				row->event == GPUIO_ACCT_EVENT_NVFS_MAPPED ?
				"nvidia-fs" : "a library", human_bytes(row->counters.bytes).s,
				row->counters.ops, plural(row->counters.ops));
	rows_free(events);
}
