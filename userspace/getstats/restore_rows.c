// SPDX-License-Identifier: GPL-2.0
/* Rows that add up to the counters of a saved report. */
#include <string.h>

#include "restore.h"

struct gpuio_row *append_row(struct reader *reader, struct gpuio_row ***tail, int path, int gpu)
{
	struct gpuio_row *row = reader_new(reader, struct gpuio_row);

	*row = (struct gpuio_row){
		.path = path,
		.source = GPUIO_NONE,
		.direction = GPUIO_NONE,
		.gpu = gpu,
		.event = GPUIO_NONE,
		.reason = GPUIO_NONE,
	};
	**tail = row;
	*tail = &row->next;
	return row;
}

struct gpuio_counters restore_amounts(struct reader *reader, struct json_object *json)
{
	struct gpuio_counters sum = { .ops = get_figure(reader, json, "ops") };

	sum.errors = get_figure(reader, json, "errors");
	sum.bytes = get_figure(reader, json, "bytes");
	return sum;
}

static void restore_histogram(const struct restoration *from, struct json_object *json,
			      const char *key, struct gpuio_row *row, enum gpuio_histogram which)
{
	struct json_object *array = get_array(from->reader, json, key, GPUIO_MAX_BUCKETS);
	struct gpuio_buckets *buckets = &row->hist[which];

	buckets->count = length_of(array);
	if (buckets->count != from->status->edges[which].count)
		reader_fault(from->reader, key, "does not have a count for each edge");
	buckets->value = reader_alloc(from->reader, buckets->count * sizeof(*buckets->value));
	for (size_t i = 0; i < buckets->count; i++)
		buckets->value[i] = as_number(from->reader, json_object_array_get_idx(array, i),
					      key, MAX_FIGURE);
}

static void restore_transfers(const struct restoration *from, struct json_object *json,
			      const struct report *report, struct gpuio_row *row)
{
	for (const struct counter *counter = counters; counter->name; counter++)
		if (!report->interval || counter->kind != COUNTER_EXTREME)
			*counter_in(&row->counters, counter) =
				get_number(from->reader, json, counter->name,
					   strstr(counter->name, "_ns") ? INT64_MAX : MAX_FIGURE);
	if (from->level < 2)
		return;
	restore_histogram(from, json, "size_hist", row, GPUIO_HIST_SIZE);
	restore_histogram(from, json, "latency_hist", row, GPUIO_HIST_LATENCY);
}

/* A row for each direction of the member @key, which are like @like. */
static void restore_path(const struct restoration *from, struct json_object *parent,
			 const char *key, const struct report *report, bool brief,
			 struct gpuio_filter like, struct gpuio_row ***tail)
{
	struct json_object *path = get_object(from->reader, parent, key);

	for (int direction = 0; direction < DIRECTIONS; direction++) {
		const char *name = gpuio_name(GPUIO_NAMES_DIRECTION, direction);
		struct json_object *json = get_object(from->reader, path, name);
		struct gpuio_row *row = append_row(from->reader, tail, like.path, own_gpu(report));

		if (!json)
			reader_fault(from->reader, text_of("%s.%s", key, name).s, "is missing");
		row->source = like.source;
		row->direction = direction;
		if (brief)
			row->counters = restore_amounts(from->reader, json);
		else
			restore_transfers(from, json, report, row);
	}
}

static bool same_amounts(const struct gpuio_row *a, const struct gpuio_row *b)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	for (filter.direction = 0; filter.direction < DIRECTIONS; filter.direction++) {
		struct gpuio_counters one = gpuio_sum(a, &filter), other = gpuio_sum(b, &filter);

		if (counters_outrank(&one, &other) || counters_outrank(&other, &one))
			return false;
	}
	return true;
}

/* Put the sources' rows in the place of the fastpath's, provided that they add up to those. */
static void split_by_source(const struct restoration *from, struct json_object *json,
			    struct report *report, bool brief, struct gpuio_row ***tail)
{
	struct json_object *sources = get_table(from->reader, json, "fastpath_sources");
	struct gpuio_row *rows = NULL, **end = &rows;
	struct gpuio_filter like = { GPUIO_ACCT_PATH_FASTPATH };

	if (!sources)
		return;
	json_object_object_foreach(sources, name, value) {
		like.source = value_named(GPUIO_NAMES_SOURCE, name);
		if (value)
			restore_path(from, sources, name, report, brief, like, &end);
	}
	if (rows && same_amounts(rows, report->rows.stats)) {
		report->rows.stats = rows;
		*tail = end;
	}
}

void restore_stats(const struct restoration *from, struct json_object *json, struct report *report,
		   bool brief)
{
	struct gpuio_row **tail = &report->rows.stats;

	brief |= report->storage;
	for (int path = 0; path <= GPUIO_ACCT_PATH_BATCH; path++) {
		if (!report_measures(report, path))
			continue;
		restore_path(from, json, gpuio_name(GPUIO_NAMES_PATH, path), report, brief,
			     (struct gpuio_filter){ path, GPUIO_NONE }, &tail);
		if (path == GPUIO_ACCT_PATH_FASTPATH)
			split_by_source(from, json, report, brief, &tail);
	}
	report->p99 = get_figure_or(from->reader, json, "latency_p99_ns", 0);
}

/* Give @row the storage that @json names, and remember those names. */
static void restore_place(const struct restoration *from, struct json_object *json,
			  struct gpuio_row *row)
{
	struct place *place = reader_new(from->reader, struct place);

	row->device = get_device(from->reader, json);
	snprintf(row->filesystem, sizeof(row->filesystem), "%s",
		 get_text(from->reader, json, "filesystem") ?: "");
	*place = (struct place){
		.next = from->saved->places,
		.device = row->device,
		.gpu = GPUIO_ANY,
		.name = get_text(from->reader, json, "storage") ?: "unknown",
		.mount = get_text(from->reader, json, "mount") ?: "",
	};
	if (member(json, "pcie")) {
		int relation = get_name(from->reader, json, "pcie", GPUIO_NAMES_RELATION);

		place->gpu = row->gpu;
		place->relation = relation <= GPUIO_RELATION_ACROSS_SOCKETS ? relation : 0;
	}
	from->saved->places = place;
}

/* Returns the number of routes, which may be at most @room. */
static size_t append_routes(const struct restoration *from, struct json_object *parent,
			    const char *key, size_t room, struct gpuio_row ***tail)
{
	struct reader *reader = from->reader;
	struct json_object *array = get_array(reader, parent, key, room);

	for (size_t i = 0; i < length_of(array); i++) {
		struct json_object *json = json_object_array_get_idx(array, i);
		int path = get_name(reader, json, "path", GPUIO_NAMES_PATH);
		int gpu = get_gpu(reader, json, "gpu");
		struct gpuio_row *row = append_row(reader, tail, path, gpu);

		row->source = get_name_or_none(reader, json, "source", GPUIO_NAMES_SOURCE);
		row->direction = get_name_or_none(reader, json, "direction", GPUIO_NAMES_DIRECTION);
		row->reason = get_name_or_none(reader, json, "reason", GPUIO_NAMES_REASON);
		if (member(json, "errno"))
			row->error = get_name(reader, json, "errno", GPUIO_NAMES_ERRNO);
		row->counters = restore_amounts(reader, json);
		restore_place(from, json, row);
	}
	return length_of(array);
}

void restore_bypass_amounts(struct reader *reader, struct json_object *json,
			    const struct gpuio_row *like, struct gpuio_row ***tail)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct json_object *moved =
			member(json, gpuio_name(GPUIO_NAMES_DIRECTION, direction));
		struct gpuio_row *rows[] = {
			append_row(reader, tail, GPUIO_ACCT_PATH_BYPASS, like->gpu),
			append_row(reader, tail, GPUIO_ACCT_PATH_CACHE, like->gpu),
		};

		for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
			rows[i]->direction = direction;
			rows[i]->device = like->device;
			memcpy(rows[i]->filesystem, like->filesystem, sizeof(like->filesystem));
		}
		rows[0]->counters.ops = get_figure(reader, moved, "ops");
		rows[0]->counters.bytes = get_figure(reader, moved, "bytes");
		rows[1]->counters.bytes = get_figure_or(reader, moved, "cached_bytes", 0);
	}
}

struct gpuio_row *restored_bypass_stats(struct reader *reader, const struct gpuio_row *rows,
					int gpu)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;
	struct gpuio_row *stats, **tail = &stats;

	for (filter.direction = 0; filter.direction < DIRECTIONS; filter.direction++) {
		struct gpuio_row *row = append_row(reader, &tail, GPUIO_ACCT_PATH_BYPASS, gpu);

		row->direction = filter.direction;
		row->counters = gpuio_sum(rows, &filter);
	}
	return stats;
}

/* Its errnos are in "failures" alone. */
static void restore_bypass_errors(const struct restoration *from, struct json_object *json,
				  struct gpuio_row ***tail)
{
	struct gpuio_row *failures = NULL, **end = &failures;

	append_routes(from, json, "failures", MAX_ROWS, &end);
	for (struct gpuio_row *row = failures, *next; row; row = next) {
		next = row->next;
		if (row->path != GPUIO_ACCT_PATH_BYPASS)
			continue;
		row->counters = (struct gpuio_counters){ .errors = row->counters.errors };
		row->next = NULL;
		**tail = row;
		*tail = &row->next;
	}
}

void restore_bypass(const struct restoration *from, struct json_object *json,
		    struct report *report, bool brief)
{
	struct reader *reader = from->reader;
	struct json_object *bypass = get_object(reader, json, "bypass");
	struct json_object *storages = get_array(reader, bypass, "storage", MAX_STORAGES);
	struct gpuio_row **tail = &report->rows.bypass, **stats = &report->rows.bypass_stats;
	struct json_object *read = member(bypass, "read");

	if (!report_measures(report, GPUIO_ACCT_PATH_BYPASS))
		return;
	if (!storages)
		reader_fault(reader, "bypass.storage", "is missing");
	for (size_t i = 0; i < length_of(storages); i++) {
		struct json_object *storage = json_object_array_get_idx(storages, i);
		struct gpuio_row like = { .gpu = own_gpu(report) };

		restore_place(from, storage, &like);
		restore_bypass_amounts(reader, storage, &like, &tail);
	}
	restore_bypass_errors(from, json, &tail);
	/* Version 0.2.0 had only the amounts. */
	if (!member(read, "errors")) {
		*stats = restored_bypass_stats(reader, report->rows.bypass, own_gpu(report));
		return;
	}
	restore_path(from, json, "bypass", report, brief || report->storage,
		     (struct gpuio_filter){ GPUIO_ACCT_PATH_BYPASS, GPUIO_NONE }, &stats);
	report->rows.bypass_stats->counters.bytes += get_figure(reader, read, "cached_bytes");
}

/* The first release saved routes only at level 3. Below that, these two lists are all there is. */
static void routes_from_lists(const struct restoration *from, struct json_object *json,
			      struct report *report)
{
	struct reader *reader = from->reader;
	struct json_object *reasons = get_array(reader, json, "reasons", MAX_NAMES);
	struct gpuio_row *failures = NULL, **end = &failures, **tail = &report->rows.routes;

	for (size_t i = 0; i < length_of(reasons); i++) {
		struct json_object *reason = json_object_array_get_idx(reasons, i);
		struct gpuio_row *row = append_row(reader, &tail, GPUIO_ACCT_PATH_FALLBACK,
						   own_gpu(report));

		row->reason = get_name_or_none(reader, reason, "reason", GPUIO_NAMES_REASON);
		row->counters.ops = get_figure(reader, reason, "ops");
		row->counters.bytes = get_figure(reader, reason, "bytes");
	}
	append_routes(from, json, "failures", MAX_ROWS, &end);
	for (struct gpuio_row *row = failures; row; row = row->next)
		row->counters = (struct gpuio_counters){ .errors = row->counters.errors };
	*tail = failures;
}

static void restore_remedies(const struct restoration *from, struct json_object *json)
{
	struct json_object *reasons = get_array(from->reader, json, "reasons", MAX_NAMES);

	for (size_t i = 0; i < length_of(reasons); i++) {
		struct json_object *reason = json_object_array_get_idx(reasons, i);
		struct remedy *remedy = reader_new(from->reader, struct remedy);

		remedy->next = from->saved->remedies;
		remedy->reason = get_name_or_none(from->reader, reason, "reason",
						  GPUIO_NAMES_REASON);
		remedy->text = get_safe(from->reader, reason, "remedy");
		from->saved->remedies = remedy;
	}
}

void restore_routes(const struct restoration *from, struct json_object *json,
		    struct report *report)
{
	struct json_object *gpus = get_array(from->reader, json, "gpus", MAX_GPUS);
	struct gpuio_row **tail = &report->rows.routes, **unplaced = &report->rows.unplaced;
	size_t room = MAX_ROWS;

	append_routes(from, member(json, "storage"), "unplaced", MAX_ROWS, &unplaced);
	if (member(json, "routes")) {
		append_routes(from, json, "routes", room, &tail);
		return;
	}
	restore_remedies(from, json);
	if (!gpus)
		routes_from_lists(from, json, report);
	for (size_t i = 0; i < length_of(gpus); i++)
		room -= append_routes(from, json_object_array_get_idx(gpus, i), "routes", room,
				      &tail);
}

struct gpuio_row *restore_events(struct reader *reader, struct json_object *json, int gpu,
				 struct gpuio_row *rest)
{
	struct json_object *events = get_table(reader, json, "events");
	struct gpuio_row *rows, **tail = &rows;

	if (!events)
		return rest;
	json_object_object_foreach(events, name, value) {
		int event = value_named(GPUIO_NAMES_EVENT, name);
		struct gpuio_row *row;

		/* Keys may be added. */
		if (event == GPUIO_NONE)
			continue;
		row = append_row(reader, &tail, GPUIO_NONE, gpu);
		row->event = event;
		row->counters = restore_amounts(reader, value);
	}
	*tail = rest;
	return rows;
}

/* The events of a report on one GPU leave out refusals, which belong to none. */
static void complete_failures(struct reader *reader, struct report *report, int event,
			      uint64_t count)
{
	struct gpuio_row *rest = report->rows.events, **head = &report->rows.events, *row;
	uint64_t known = report_failures(report, event);

	if (count <= known)
		return;
	row = append_row(reader, &head, GPUIO_NONE, GPUIO_NONE);
	row->event = event;
	row->counters.errors = count - known;
	row->next = rest;
}

void restore_refused(const struct restoration *from, struct json_object *json,
		     struct report *report)
{
	struct reader *reader = from->reader;
	struct json_object *refused = get_object(reader, json, "refused");

	if (!refused)
		return;
	complete_failures(reader, report, GPUIO_ACCT_EVENT_DRIVER_OPEN,
			  get_figure(reader, refused, "starts"));
	complete_failures(reader, report, GPUIO_ACCT_EVENT_HANDLE_REGISTER,
			  get_figure(reader, refused, "files"));
	report->made_good = get_figure(reader, refused, "made_good");
}
