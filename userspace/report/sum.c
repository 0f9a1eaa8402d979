// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "figures.h"
#include "gaps.h"
#include "sum.h"

#define ROUTE_KEYS KEYS("gpu", "device", "storage", "filesystem", "path", "source", "direction", \
			"reason", "errno")

static const char *const *const sums = KEYS("ops", "errors", "bytes", "cached_bytes", "unaligned",
					    "latency_ns", "interval_ns", "starts", "files",
					    "made_good", "io_time_ns", "fetched_bytes", "count",
					    "refusals", "more_bad_files", "reread_bytes",
					    "storage_read_bytes", "written_bytes", "running");
static const char *const *const gauges = KEYS("buf-registered", "nvfs-mapped");
static const char *const *const left_out = KEYS("processes", "threads", "first_time_ns",
						"last_time_ns");

/* The lists that are added up entry by entry, and what tells their entries apart. */
static const struct {
	const char *name;
	const char *const *keys;
	bool ranked;
} lists[] = {
	{ "routes", ROUTE_KEYS, true },
	{ "failures", ROUTE_KEYS, true },
	{ "unplaced", ROUTE_KEYS, true },
	{ "reasons", KEYS("reason"), true },
	{ "storage", KEYS("device", "storage", "filesystem"), true },
	{ "gpus", KEYS("name") },
	{ "gpu_totals", KEYS("name") },
	{ "time_by_path", KEYS("path", "direction", "via") },
	{ "time_by_storage", KEYS("device", "storage") },
	{ "time_by_gpu", KEYS("name") },
	{ "diagnosis", KEYS("finding", "explains"), true },
	{ "refusals", KEYS("event", "path", "meaning") },
	{ "files", KEYS("path") },
	{ "worst_files", KEYS("path") },
};

static struct json_object *container(struct json_object *sum, const char *key, enum json_type type)
{
	if (json_object_is_type(member(sum, key), type))
		return member(sum, key);
	return type == json_type_array ? put_array(sum, key) : put_object(sum, key);
}

static struct json_object *added(struct json_object *a, struct json_object *b, bool *fits)
{
	uint64_t sum = add_limits(json_object_get_uint64(a), json_object_get_uint64(b));

	*fits &= sum <= MAX_FIGURE;
	return json_object_new_int64(sum <= MAX_FIGURE ? sum : MAX_FIGURE);
}

/* For free(). No text holds a newline. */
static char *identity_of(struct json_object *entry, const char *const *keys)
{
	char *text = NULL;

	for (size_t length = 0; *keys; keys++) {
		const char *part = get_text(entry, *keys);

		text = must(realloc(text, length + strlen(part) + sizeof("\n")));
		length = stpcpy(stpcpy(text + length, part), "\n") - text;
	}
	return text;
}

/* The entry of @list that is like @entry, which is new and empty if there was none. */
static struct json_object *like(struct json_object *list, struct json_object *index,
				struct json_object *entry, const char *const *keys, bool is_own)
{
	char *identity = identity_of(entry, keys);
	struct json_object *found = member(index, identity);

	if (!found) {
		found = is_own ? entry : push_object(list);
		json_object_object_add(index, identity, json_object_get(found));
	}
	free(identity);
	return found;
}

static bool add_rows(struct json_object *sum, struct json_object *rows, const char *const *keys,
		     const char *key, const char *value)
{
	struct json_object *index = json_object_new_object();
	bool fits = true;

	for_each(entry, sum)
		like(sum, index, entry, keys, true);
	for_each(entry, rows)
		if (json_object_is_type(entry, json_type_object) &&
		    (!key || has_text(entry, key, value)))
			fits &= report_add(like(sum, index, entry, keys, false), entry);
	json_object_put(index);
	return fits && length_of(sum) <= MAX_ROWS;
}

static int largest_first(const void *left, const void *right)
{
	struct json_object *const *rows[] = { left, right };
	struct gpuio_counters sum[2];

	for (int i = 0; i < 2; i++)
		sum[i] = member(*rows[i], "read") ? path_counters(*rows[i], NULL) :
						    counters_of(*rows[i]);
	return counters_outrank(&sum[1], &sum[0]) - counters_outrank(&sum[0], &sum[1]);
}

struct json_object *rows_grouped(struct json_object *rows, const char *const *keys, const char *key,
				 const char *value)
{
	struct json_object *groups = json_object_new_array();

	add_rows(groups, rows, keys, key, value);
	json_object_array_sort(groups, largest_first);
	return groups;
}

/* A path that was measured in some parts and not in others was partly measured. */
static void add_coverage(struct json_object *sum, const char *key, struct json_object *json)
{
	struct coverage ours = coverage_of(member(sum, key)), theirs = coverage_of(json);
	bool replace = theirs.state != COMPLETE &&
		       (ours.state == COMPLETE || has_cause(ours, "overlap"));
	uint64_t missed = add_limits(ours.missed, theirs.missed);

	if (!member(sum, key)) {
		report_add(put_object(sum, key), json);
		return;
	}
	if (replace)
		report_add(put_object(sum, key), json);
	sum = member(sum, key);
	if (ours.state != theirs.state)
		put_words(sum, "state", extent_names[PARTIAL]);
	if (theirs.state == COMPLETE)
		return;
	json_object_object_del(sum, "until_ns");
	json_object_object_del(sum, "missed_bytes_max");
	if (theirs.until != NO_LIMIT)
		put_number(sum, "until_ns", theirs.until);
	if (missed <= MAX_FIGURE)
		put_number(sum, "missed_bytes_max", missed);
}

static bool add_list(struct json_object *sum, const char *key, struct json_object *list)
{
	bool fits = true;

	if (is_one_of(key, KEYS("size_hist", "latency_hist"))) {
		sum = container(sum, key, json_type_array);
		for (size_t i = 0; i < length_of(list); i++)
			json_object_array_put_idx(sum, i, added(entry_at(sum, i), entry_at(list, i),
								&fits));
		return fits;
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (strcmp(key, lists[i].name))
			continue;
		sum = container(sum, key, json_type_array);
		fits = add_rows(sum, list, lists[i].keys, NULL, NULL);
		if (lists[i].ranked)
			json_object_array_sort(sum, largest_first);
		return fits;
	}
	json_object_object_add(sum, key, json_object_get(list));
	return true;
}

static bool add_member(struct json_object *sum, const char *key, struct json_object *value)
{
	bool object = json_object_is_type(value, json_type_object), fits = true;

	if (is_one_of(key, left_out) || (!value && member(sum, key)))
		return true;
	if (object && is_one_of(get_text(value, "state"), extent_names))
		add_coverage(sum, key, value);
	else if (object && is_one_of(key, gauges))
		return report_add(put_object(sum, key), value);
	else if (object)
		return report_add(container(sum, key, json_type_object), value);
	else if (json_object_is_type(value, json_type_array))
		return add_list(sum, key, value);
	else if (value && is_one_of(key, sums))
		json_object_object_add(sum, key, added(member(sum, key), value, &fits));
	else if (strcmp(key, "latency_max_ns") ||
		 json_object_get_uint64(value) >= get_number(sum, key))
		json_object_object_add(sum, key, json_object_get(value));
	return fits;
}

bool report_add(struct json_object *sum, struct json_object *part)
{
	bool fits = true;

	json_object_object_foreach(part, key, value)
		fits &= add_member(sum, key, value);
	return fits;
}

static void conclude_path(const struct report *report, struct json_object *path)
{
	struct histogram edges = { };

	histogram_add(&edges, inherited(report, "latency_edges_ns"));
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct json_object *json = member(path, directions[direction]);
		struct gpuio_counters sum = counters_of(json);
		struct histogram counts = { };

		if (member(json, "bytes_per_sec"))
			put_rates(json, &sum, report_span(report));
		histogram_add(&counts, member(json, "latency_hist"));
		if (counts.count)
			put_percentiles(json, &(struct gpuio_buckets){ edges.count, edges.value },
					counts.value, &sum);
	}
}

/* Percentiles cannot be added up, though histograms can. */
static void conclude(const struct report *report)
{
	struct json_object *sources = member(report->json, "fastpath_sources");
	uint64_t p99 = report_p99_of_histograms(report);

	for (int path = 0; path < BYTE_PATHS; path++)
		conclude_path(report, member(report->json, byte_paths[path]));
	conclude_path(report, member(report->json, "call"));
	conclude_path(report, member(report->json, "batch"));
	if (sources) {
		json_object_object_foreach(sources, name, source)
			if (*name)
				conclude_path(report, source);
	}
	put_known(report->json, "latency_p99_ns", p99);
}

void report_conclude_sum(struct json_object *sum)
{
	const struct report *whole = report_of(sum);

	conclude(whole);
	for_each(gpu, report_gpus(whole))
		conclude(part_of(whole, gpu));
}
