// SPDX-License-Identifier: MIT
#include "figures.h"

#define COUNTER(name, member, kind) \
	{ name, offsetof(struct gpuio_counters, member), COUNTER_##kind }

const char *const byte_paths[] = { "fastpath", "fallback", "unclassified", "bypass" };
const char *const directions[] = { "read", "write" };

const struct counter counters[] = {
	COUNTER("ops", ops, SUM),
	COUNTER("errors", errors, SUM),
	COUNTER("bytes", bytes, SUM),
	COUNTER("unaligned", unaligned, SUM),
	COUNTER("latency_ns", latency_sum, SUM),
	COUNTER("latency_max_ns", latency_max, EXTREME),
	COUNTER("first_time_ns", first_time, EXTREME),
	COUNTER("last_time_ns", last_time, EXTREME),
	COUNTER("in_flight", in_flight, GAUGE),
	COUNTER("oldest_age_ns", oldest_age, GAUGE),
	COUNTER(NULL, fetched, SUM),
	COUNTER(NULL, files, SUM),
	{ }
};

/* To compare an object's few keys costs less than to look up each counter. */
struct gpuio_counters counters_of(struct json_object *json)
{
	struct gpuio_counters sum = { };

	if (!json_object_is_type(json, json_type_object))
		return sum;
	json_object_object_foreach(json, key, value) {
		const struct counter *counter = counters;

		while (counter->name && !same_text(key, counter->name))
			counter++;
		if (counter->name)
			*counter_in(&sum, counter) += json_object_get_uint64(value);
		else if (same_text(key, "cached_bytes"))
			sum.bytes += json_object_get_uint64(value);
	}
	return sum;
}

struct gpuio_counters path_counters(struct json_object *path, const char *direction)
{
	struct gpuio_counters sum = counters_of(member(path, direction ?: "read"));

	if (!direction) {
		struct gpuio_counters written = counters_of(member(path, "write"));

		gpuio_add(&sum, &written);
	}
	return sum;
}

uint64_t report_bytes(const struct report *report, const char *path)
{
	struct json_object *json = member(report->json, path), *read = member(json, "read");
	uint64_t cached = strcmp(path, "bypass") ? 0 : get_number(read, "cached_bytes");

	return get_number(read, "bytes") + cached + get_number(member(json, "write"), "bytes");
}

struct gpuio_counters report_total(const struct report *report, int paths, const char *direction)
{
	struct gpuio_counters sum = { };

	for (int path = 0; path < paths; path++) {
		struct gpuio_counters part = report_counters(report, byte_paths[path], direction);

		gpuio_add(&sum, &part);
	}
	return sum;
}

bool counters_are_idle(const struct gpuio_counters *sum)
{
	return !sum->ops && !sum->errors && !sum->bytes && !sum->in_flight;
}

bool counters_outrank(const struct gpuio_counters *a, const struct gpuio_counters *b)
{
	if (a->bytes != b->bytes)
		return a->bytes > b->bytes;
	return a->errors != b->errors ? a->errors > b->errors : a->ops > b->ops;
}

static bool path_is_idle(const struct report *report, const char *path)
{
	struct gpuio_counters sum = report_counters(report, path, NULL);

	return counters_are_idle(&sum);
}

bool report_is_idle(const struct report *report)
{
	for (int path = 0; path < LIBRARY_PATHS; path++)
		if (!path_is_idle(report, byte_paths[path]))
			return false;
	return path_is_idle(report, "call") && path_is_idle(report, "batch");
}

bool report_is_blank(const struct report *report)
{
	struct gpuio_counters bypass;

	if (!report_is_idle(report) || report_refusals(report))
		return false;
	bypass = report_counters(report, "bypass", NULL);
	return !bypass.errors &&
	       bypass.bytes < (member(report->json, "storage") ? 1 : ODDS_AND_ENDS);
}

uint64_t report_refusals(const struct report *report)
{
	struct json_object *refused = member(report->json, "refused");

	return get_number(refused, "starts") + get_number(refused, "files");
}

uint64_t report_span(const struct report *report)
{
	struct json_object *interval = inherited(report, "interval_ns");
	uint64_t start, end;

	while (report->whole)
		report = report->whole;
	/* The clocks of several nodes have nothing in common. */
	if (has_text(report->json, "scope", "job"))
		return get_number(report->json, "io_time_ns") ?:
		       get_number(report->json, "elapsed_ns");
	if (interval || !has_text(report->json, "scope", "block"))
		return json_object_get_uint64(interval);
	start = get_number(report->json, "start_time_ns");
	end = get_number(report->json, "time_ns");
	return end > start ? end - start : 0;
}

double per_second(const struct gpuio_counters *sum, uint64_t amount, uint64_t span)
{
	if (!span && sum->last_time > sum->first_time)
		span = sum->last_time - sum->first_time;
	return span ? (double)amount * NS_PER_SEC / span : 0;
}

void put_amounts(struct json_object *json, const struct gpuio_counters *sum)
{
	put_number(json, "ops", sum->ops);
	put_number(json, "errors", sum->errors);
	put_number(json, "bytes", sum->bytes);
}

void put_rates(struct json_object *json, const struct gpuio_counters *sum, uint64_t span)
{
	put_rounded(json, "bytes_per_sec", per_second(sum, sum->bytes, span));
	if (!member(json, "latency_ns"))
		return;
	put_rounded(json, "ops_per_sec", per_second(sum, sum->ops, span));
	put_rounded(json, "bytes_per_latency_sec",
		    sum->latency_sum ? per_second(sum, sum->bytes, sum->latency_sum) : 0);
}

void histogram_add(struct histogram *sum, struct json_object *list)
{
	for (size_t i = 0; i < length_of(list) && i < GPUIO_MAX_BUCKETS; i++) {
		sum->value[i] += json_object_get_uint64(entry_at(list, i));
		if (i >= sum->count)
			sum->count = i + 1;
	}
}

uint64_t latency_percentile(const struct gpuio_buckets *edges, const uint64_t *counts,
			    const struct gpuio_counters *sum, double percent)
{
	uint64_t value = gpuio_percentile(edges, counts, percent);

	return sum->latency_max && sum->latency_max < value ? sum->latency_max : value;
}

void put_percentiles(struct json_object *json, const struct gpuio_buckets *edges,
		     const uint64_t *counts, const struct gpuio_counters *sum)
{
	put_number(json, "latency_p50_ns", latency_percentile(edges, counts, sum, 50));
	put_number(json, "latency_p99_ns", latency_percentile(edges, counts, sum, 99));
}

uint64_t report_p99_of_histograms(const struct report *report)
{
	struct gpuio_counters sum = report_total(report, LIBRARY_PATHS, NULL);
	struct histogram edges = { }, counts = { };

	histogram_add(&edges, inherited(report, "latency_edges_ns"));
	for (int path = 0; path < LIBRARY_PATHS; path++)
		for (int direction = 0; direction < DIRECTIONS; direction++)
			histogram_add(&counts, member(member(member(report->json, byte_paths[path]),
							     directions[direction]),
						      "latency_hist"));
	return latency_percentile(&(struct gpuio_buckets){ edges.count, edges.value }, counts.value,
				  &sum, 99);
}
