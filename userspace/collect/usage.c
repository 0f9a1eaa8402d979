// SPDX-License-Identifier: GPL-2.0
#include "mounts.h"
#include "tally_gaps.h"
#include "usage.h"

struct text gpu_name(int gpu)
{
	return gpu < 0 ? text_of("unknown") : text_of("gpu%d", gpu);
}

const char *name_or_none(enum gpuio_names names, int value)
{
	return value == GPUIO_NONE ? NULL : gpuio_name(names, value);
}

void put_numbers(struct json_object *json, const char *key, const uint64_t *values, size_t count)
{
	struct json_object *list = put_array(json, key);

	for (size_t i = 0; i < count; i++)
		json_object_array_add(list, json_object_new_uint64(values[i]));
}

struct json_object *put_extent(struct json_object *coverage, int path, struct gpuio_coverage extent)
{
	struct json_object *json = put_object(coverage, gpuio_name(GPUIO_NAMES_PATH, path));

	put_name(json, "state", GPUIO_NAMES_COVERAGE_STATE, extent.state);
	put_number(json, "since_ns", extent.since);
	if (extent.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		put_name(json, "cause", GPUIO_NAMES_CAUSE, extent.cause);
	return json;
}

void put_coverage(struct json_object *json, const struct tally *tally)
{
	struct json_object *coverage = put_object(json, "coverage"), *complete = NULL;
	uint64_t since = 0;

	for (int i = 0; i < COVERAGES; i++) {
		struct gpuio_coverage extent = tally_coverage(tally, covered_path(i));
		struct gpuio_gap gaps;

		/* Paths that have been complete for the same time share one object. */
		if (extent.state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE) {
			if (complete && extent.since == since)
				put_member(coverage, gpuio_name(GPUIO_NAMES_PATH, covered_path(i)),
					   json_object_get(complete));
			else
				complete = put_extent(coverage, covered_path(i), extent);
			since = extent.since;
			continue;
		}
		json = put_extent(coverage, covered_path(i), extent);
		gaps = tally_gaps(tally, covered_path(i));
		if (gaps.until != NO_LIMIT)
			put_number(json, "until_ns", gaps.until);
		if (gaps.bytes_max <= MAX_FIGURE)
			put_number(json, "missed_bytes_max", gaps.bytes_max);
	}
}

static void put_histograms(struct json_object *json, const struct subject *subject,
			   const struct gpuio_filter *filter, const struct gpuio_counters *sum)
{
	const struct gpuio_row *rows = tally_stats(subject->tally, filter->path);
	const struct gpuio_buckets *edges = subject->view->status->edges;
	uint64_t counts[GPUIO_MAX_BUCKETS];

	gpuio_sum_hist(rows, filter, GPUIO_HIST_SIZE, counts);
	put_numbers(json, "size_hist", counts, edges[GPUIO_HIST_SIZE].count);
	gpuio_sum_hist(rows, filter, GPUIO_HIST_LATENCY, counts);
	put_numbers(json, "latency_hist", counts, edges[GPUIO_HIST_LATENCY].count);
	put_percentiles(json, &edges[GPUIO_HIST_LATENCY], counts, sum);
}

static bool has_histograms(const struct subject *subject, bool brief)
{
	return !brief && subject->view->options->level >= 2 && subject->tally->scope != GPUIO_FILE;
}

static void put_transfers(struct json_object *json, const struct subject *subject,
			  const struct gpuio_filter *filter, struct gpuio_counters sum, bool brief)
{
	const struct tally *tally = subject->tally;

	if (brief || tally->storage)
		put_amounts(json, &sum);
	if (tally->storage)
		return;
	if (brief && sum.in_flight)
		put_number(json, "in_flight", sum.in_flight);
	for (const struct counter *counter = counters; !brief && counter->name; counter++)
		if (!tally->span || counter->kind != COUNTER_EXTREME)
			put_lasting(json, counter->name,
				    json_object_new_int64(*counter_in(&sum, counter)));
	put_rates(json, &sum, tally->span);
	if (has_histograms(subject, brief))
		put_histograms(json, subject, filter, &sum);
}

/**
 * struct origins - Of the bypass in one direction
 * @moved: by storage
 * @cached: the bytes that were read from the page cache instead
 */
struct origins {
	struct gpuio_counters moved;
	uint64_t cached;
};

/* @storage is NULL for all. */
static struct origins origins_of(const struct tally *tally, int direction,
				 const struct gpuio_row *storage)
{
	struct gpuio_filter filter = tally_filter(tally, GPUIO_ANY, direction);
	struct origins origins = { };

	for_each_row(row, tally->rows.bypass) {
		if (!gpuio_match(row, &filter) ||
		    (storage && (row->device != storage->device ||
				 strcmp(row->filesystem, storage->filesystem))))
			continue;
		if (row->path == GPUIO_ACCT_PATH_CACHE)
			origins.cached += row->counters.bytes;
		else
			gpuio_add(&origins.moved, &row->counters);
	}
	return origins;
}

static void put_origins(struct json_object *json, int direction, const struct origins *origins)
{
	put_amounts(json, &origins->moved);
	if (direction == GPUIO_ACCT_DIRECTION_READ)
		put_number(json, "cached_bytes", origins->cached);
}

/* Most paths of a long list are idle. They share one object, which is also printed only once. */
static struct json_object *transfers_of(const struct subject *subject,
					const struct gpuio_filter *filter, bool brief)
{
	const struct tally *tally = subject->tally;
	struct gpuio_counters sum = gpuio_sum(tally_stats(tally, filter->path), filter);
	bool bypass = filter->path == GPUIO_ACCT_PATH_BYPASS;
	struct origins origins = bypass ? origins_of(tally, filter->direction, NULL) :
					  (struct origins){ };
	bool idle = counters_are_idle(&sum) && counters_are_idle(&origins.moved) && !origins.cached;
	char form[] = { '0' + brief, '0' + !tally->span, '0' + !tally->storage,
			'0' + has_histograms(subject, brief),
			'0' + (bypass && filter->direction == GPUIO_ACCT_DIRECTION_READ), '\0' };
	struct json_object *json = idle ? member(subject->view->repeats, form) : NULL;

	if (json)
		return json_object_get(json);
	json = json_object_new_object();
	put_transfers(json, subject, filter, idle ? (struct gpuio_counters){ } : sum, brief);
	if (bypass)
		put_origins(json, filter->direction, &origins);
	if (idle) {
		put_member(subject->view->repeats, form, json_object_get(json));
		json_print_as(json, json);
	}
	return json;
}

static void put_path(struct json_object *parent, const struct subject *subject, int path,
		     int source, bool brief)
{
	const char *key = source == GPUIO_ANY ? gpuio_name(GPUIO_NAMES_PATH, path) :
						gpuio_name(GPUIO_NAMES_SOURCE, source);
	struct json_object *json;

	if (!tally_measures(subject->tally, path)) {
		put_null(parent, key);
		return;
	}
	json = put_object(parent, key);
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct gpuio_filter filter = tally_filter(subject->tally, path, direction);

		filter.source = source;
		put_lasting(json, directions[direction], transfers_of(subject, &filter, brief));
	}
}

/* The module names a file's mount as its process sees it, which may be in a container. */
static const char *mount_of_files(const struct inquiry *inquiry, uint32_t device)
{
	for_each_file(file, &inquiry->files) {
		const struct gpuio_file *name = file->record->file;

		if (name->device == device && name->mount)
			return *name->filesystem ? name->mount : "";
	}
	return NULL;
}

/* A list has many routes to little storage, and each name takes a walk through sysfs. */
static struct json_object *place_of(const struct view *view, const struct gpuio_row *row)
{
	struct text key = text_of("%d %u %s", row->gpu, row->device, row->filesystem);
	struct json_object *place = member(view->repeats, key.s);
	const struct gpu *gpu = view_gpu(view, row->gpu);
	char name[PATH_MAX];

	if (place)
		return place;
	place = put_object(view->repeats, key.s);
	put_text(place, "storage", gpuio_storage_name(row, name, sizeof(name)));
	*name = '\0';
	if (row->device)
		gpuio_find_mount(row->device, "", name, NULL);
	put_text(place, "mount", name);
	put_name(place, "pcie", GPUIO_NAMES_RELATION,
		 gpuio_pcie_relation(gpu ? gpu->record->pci : "", row->device));
	return place;
}

void put_storage(struct json_object *json, const struct subject *subject,
		 const struct gpuio_row *row)
{
	const char *mount = row->device ? mount_of_files(subject->inquiry, row->device) : NULL;
	struct json_object *place = place_of(subject->view, row);

	put_words(json, "storage", get_text(place, "storage"));
	put_device(json, row->device);
	if (mount)
		put_text(json, "mount", mount);
	else
		put_words(json, "mount", get_text(place, "mount"));
	put_text(json, "filesystem", row->filesystem);
}

static void put_route(struct json_object *json, const struct subject *subject,
		      const struct gpuio_row *route)
{
	put_words(json, "gpu", gpu_name(route->gpu).s);
	put_storage(json, subject, route);
	put_words(json, "pcie", get_text(place_of(subject->view, route), "pcie"));
	put_name(json, "path", GPUIO_NAMES_PATH, route->path);
	put_name(json, "source", GPUIO_NAMES_SOURCE, route->source);
	put_name(json, "direction", GPUIO_NAMES_DIRECTION, route->direction);
	put_name(json, "reason", GPUIO_NAMES_REASON, route->reason);
	put_name(json, "errno", GPUIO_NAMES_ERRNO, route->error ?: GPUIO_NONE);
	put_amounts(json, &route->counters);
}

void put_routes(struct json_object *list, const struct subject *subject,
		const struct gpuio_row *routes)
{
	struct gpuio_filter filter = tally_filter(subject->tally, GPUIO_ANY, GPUIO_ANY);
	struct gpuio_row *ranked = rows_group(routes, filter, BY_ALL & ~BY_VIA);

	for_each_row(route, ranked)
		put_route(push_object(list), subject, route);
	rows_free(ranked);
}

static void put_failures(struct json_object *list, const struct subject *subject)
{
	struct gpuio_row *failed = NULL;

	for_each_transfer(row, &subject->tally->rows)
		if (row->counters.errors)
			rows_add(&failed, row);
	put_routes(list, subject, failed);
	rows_free(failed);
}

static void put_bypassed_storage(struct json_object *json, const struct subject *subject)
{
	const struct tally *tally = subject->tally;
	struct gpuio_coverage extent = tally_coverage(tally, GPUIO_ACCT_PATH_BYPASS);
	struct json_object *coverage, *list;
	struct gpuio_row *storages;

	if (!json)
		return;
	coverage = put_object(json, "coverage");
	put_name(coverage, "state", GPUIO_NAMES_COVERAGE_STATE, extent.state);
	put_number(coverage, "since_ns", extent.since);
	put_member(json, "cache_coverage", json_object_get(coverage));
	list = put_array(json, "storage");
	storages = rows_group(tally->rows.bypass, tally_filter(tally, GPUIO_ANY, GPUIO_ANY),
			      BY_STORAGE);
	for_each_row(storage, storages) {
		struct json_object *entry = push_object(list);

		put_storage(entry, subject, storage);
		for (int i = 0; i < DIRECTIONS; i++) {
			struct origins origins = origins_of(tally, i, storage);

			put_origins(put_object(entry, directions[i]), i, &origins);
		}
	}
	rows_free(storages);
}

static void put_paths(struct json_object *json, const struct subject *subject, bool brief)
{
	for (int path = 0; path <= GPUIO_ACCT_PATH_BYPASS; path++)
		if (subject->tally->scope != GPUIO_FILE || path < LIBRARY_PATHS ||
		    path == GPUIO_ACCT_PATH_BYPASS)
			put_path(json, subject, path, GPUIO_ANY, brief);
}

static void put_p99(struct json_object *json, const struct subject *subject)
{
	uint64_t counts[GPUIO_MAX_BUCKETS] = { }, part[GPUIO_MAX_BUCKETS], p99;
	const struct tally *tally = subject->tally;
	struct gpuio_counters sum = { };

	for (int path = 0; path < LIBRARY_PATHS; path++) {
		struct gpuio_filter filter = tally_filter(tally, path, GPUIO_ANY);
		struct gpuio_counters moved = gpuio_sum(tally->rows.stats, &filter);

		if (!moved.ops)
			continue;
		gpuio_add(&sum, &moved);
		gpuio_sum_hist(tally->rows.stats, &filter, GPUIO_HIST_LATENCY, part);
		for (size_t i = 0; i < ARRAY_SIZE(part); i++)
			counts[i] += part[i];
	}
	p99 = latency_percentile(&subject->view->status->edges[GPUIO_HIST_LATENCY], counts, &sum,
				 99);
	put_known(json, "latency_p99_ns", p99);
}

void put_cause_briefly(struct json_object *json, const struct cause *cause)
{
	if (!cause)
		return;
	put_words(json, "cause", cause->obstacle->finding);
	put_words(json, "remedy", cause->obstacle->remedy);
}

static void put_reasons(struct json_object *json, const struct subject *subject)
{
	const struct tally *tally = subject->tally;
	struct gpuio_row *reasons;
	struct json_object *list;

	if (!tally_measures(tally, GPUIO_ACCT_PATH_FALLBACK)) {
		put_null(json, "reasons");
		return;
	}
	list = put_array(json, "reasons");
	reasons = rows_group(tally->rows.routes,
			     tally_filter(tally, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY), BY_REASON);
	for_each_row(reason, reasons) {
		json = push_object(list);
		put_name(json, "reason", GPUIO_NAMES_REASON, reason->reason);
		put_number(json, "ops", reason->counters.ops);
		put_number(json, "bytes", reason->counters.bytes);
		if (tally->scope != GPUIO_FILE)
			put_cause_briefly(json, cause_of(subject->inquiry->causes,
							 topic_of_reason(reason->reason)));
	}
	rows_free(reasons);
}

static void put_events(struct json_object *json, const struct tally *tally)
{
	struct gpuio_row *events =
		rows_group(tally->rows.events, tally_filter(tally, GPUIO_ANY, GPUIO_ANY), BY_EVENT);

	for_each_row(event, events) {
		struct json_object *entry =
			put_object(json, gpuio_name(GPUIO_NAMES_EVENT, event->event));

		put_amounts(entry, &event->counters);
		put_number(entry, "latency_ns", event->counters.latency_sum);
	}
	rows_free(events);
}

/* A source that is the only one shares the object of the whole fastpath. */
static void put_sources(struct json_object *report, const struct subject *subject)
{
	struct json_object *json = put_object(report, "fastpath_sources");
	const struct tally *tally = subject->tally;
	struct gpuio_row *sources =
		rows_group(tally->rows.stats,
			   tally_filter(tally, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ANY), BY_SOURCE);

	for_each_row(row, sources) {
		if (sources->next)
			put_path(json, subject, GPUIO_ACCT_PATH_FASTPATH, row->source, false);
		else
			put_member(json, gpuio_name(GPUIO_NAMES_SOURCE, row->source),
				   json_object_get(member(report, "fastpath")));
	}
	rows_free(sources);
}

void put_usage(struct json_object *json, const struct subject *subject)
{
	put_paths(json, subject, false);
	put_bypassed_storage(member(json, "bypass"), subject);
	put_p99(json, subject);
	put_sources(json, subject);
	put_reasons(json, subject);
	put_failures(put_array(json, "failures"), subject);
	put_events(put_object(json, "events"), subject->tally);
	put_routes(put_array(json, "routes"), subject, subject->tally->rows.routes);
}

void put_usage_briefly(struct json_object *json, const struct subject *subject)
{
	put_paths(json, subject, true);
	if (subject->tally->scope == GPUIO_SYSTEM)
		put_bypassed_storage(member(json, "bypass"), subject);
	put_p99(json, subject);
	put_reasons(json, subject);
}

void put_usage_of_file(struct json_object *json, const struct subject *subject)
{
	put_paths(json, subject, false);
	put_reasons(json, subject);
}

void put_refused(struct json_object *json, const struct subject *subject)
{
	json = put_object(json, "refused");
	put_number(json, "starts", tally_failures(subject->tally, GPUIO_ACCT_EVENT_DRIVER_OPEN));
	put_number(json, "files", tally_failures(subject->tally, GPUIO_ACCT_EVENT_HANDLE_REGISTER));
	put_number(json, "made_good", subject->inquiry->made_good);
}
