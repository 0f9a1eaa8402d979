// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "common/tool.h"
#include "histograms.h"
#include "report/figures.h"

#define BAR_WIDTH 40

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

static void print_both(const struct report *report, const char *path, const char *direction)
{
	struct json_object *json = member(member(report->json, path), direction);
	struct histogram sizes = { }, latencies = { }, size_edges = { }, latency_edges = { };
	struct gpuio_counters sum = counters_of(json);
	struct gpuio_buckets edges;

	if (!sum.ops || !member(json, "size_hist"))
		return;
	histogram_add(&sizes, member(json, "size_hist"));
	histogram_add(&size_edges, inherited(report, "size_edges"));
	fprintf(out, "\nSize of %s %ss: average %s\n", path, direction,
		human_bytes((double)sum.bytes / sum.ops).s);
	draw(&(struct gpuio_buckets){ size_edges.count, size_edges.value }, GPUIO_HIST_SIZE,
	     sizes.value);

	histogram_add(&latencies, member(json, "latency_hist"));
	histogram_add(&latency_edges, inherited(report, "latency_edges_ns"));
	edges = (struct gpuio_buckets){ latency_edges.count, latency_edges.value };
	fprintf(out, "\nLatency of %s %ss: p50 %s, p99 %s\n", path, direction,
		human_time(latency_percentile(&edges, latencies.value, &sum, 50)).s,
		human_time(latency_percentile(&edges, latencies.value, &sum, 99)).s);
	draw(&edges, GPUIO_HIST_LATENCY, latencies.value);
}

void text_histograms(const struct report *report)
{
	for (int direction = 0; direction < DIRECTIONS; direction++)
		for (int path = 0; path < BYTE_PATHS; path++)
			print_both(report, byte_paths[path], directions[direction]);
}
