// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "explain.h"
#include "json_figures.h"

void put_percent(struct json_object *parent, const char *key, uint32_t millionths)
{
	double percent = millionths / 1e4;

	json_object_object_add(parent, key,
			       json_object_new_double_s(percent, text_of("%g", percent).s));
}

void put_name(struct json_object *parent, const char *key, enum gpuio_names names, int value)
{
	put_text(parent, key, value == GPUIO_NONE ? NULL : gpuio_name(names, value));
}

void put_numbers(struct json_object *parent, const char *key, const uint64_t *values,
		 size_t count)
{
	struct json_object *array = put_array(parent, key);

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, json_object_new_uint64(values[i]));
}

void put_amounts(struct json_object *json, const struct gpuio_counters *sum)
{
	put_number(json, "ops", sum->ops);
	put_number(json, "errors", sum->errors);
	put_number(json, "bytes", sum->bytes);
}

static void put_transfers(struct json_object *json, const struct view *view,
			  const struct report *report, const struct gpuio_filter *filter)
{
	const struct gpuio_row *rows = report_stats(report, filter->path);
	struct gpuio_counters sum = gpuio_sum(rows, filter);
	const struct gpuio_buckets *edges = view->status->edges;
	uint64_t counts[GPUIO_MAX_BUCKETS];

	if (report->storage) {
		put_amounts(json, &sum);
		return;
	}
	for (const struct counter *counter = counters; counter->name; counter++)
		if (!report->interval || counter->kind != COUNTER_EXTREME)
			put_number(json, counter->name, *counter_in(&sum, counter));
	put_number(json, "bytes_per_sec", per_second(report, &sum, sum.bytes) + 0.5);
	put_number(json, "ops_per_sec", per_second(report, &sum, sum.ops) + 0.5);
	put_number(json, "bytes_per_latency_sec", bytes_per_latency(&sum) + 0.5);
	if (view->options->level < 2 || report->scope == GPUIO_FILE)
		return;
	gpuio_sum_hist(rows, filter, GPUIO_HIST_SIZE, counts);
	put_numbers(json, "size_hist", counts, edges[GPUIO_HIST_SIZE].count);
	gpuio_sum_hist(rows, filter, GPUIO_HIST_LATENCY, counts);
	put_numbers(json, "latency_hist", counts, edges[GPUIO_HIST_LATENCY].count);
	put_number(json, "latency_p50_ns", latency_percentile(view->status, counts, &sum, 50));
	put_number(json, "latency_p99_ns", latency_percentile(view->status, counts, &sum, 99));
}

static void put_path(struct json_object *parent, const char *key, const struct view *view,
		     const struct report *report, int path, int source)
{
	struct json_object *json;

	if (!report_measures(report, path)) {
		put_null(parent, key);
		return;
	}
	json = put_object(parent, key);
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct gpuio_filter filter = report_filter(report, path, direction);

		filter.source = source;
		put_transfers(put_object(json, gpuio_name(GPUIO_NAMES_DIRECTION, direction)), view,
			      report, &filter);
	}
}

void put_path_briefly(struct json_object *parent, const struct report *report, int path)
{
	const char *key = gpuio_name(GPUIO_NAMES_PATH, path);

	if (!report_measures(report, path)) {
		put_null(parent, key);
		return;
	}
	parent = put_object(parent, key);
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct json_object *json = put_object(parent,
						      gpuio_name(GPUIO_NAMES_DIRECTION, direction));
		struct gpuio_counters sum = report_sum(report, path, direction);

		put_amounts(json, &sum);
		if (!report->storage)
			put_number(json, "bytes_per_sec",
				   per_second(report, &sum, sum.bytes) + 0.5);
	}
}

static void put_route(struct json_object *json, const struct view *view,
		      const struct report *report, const struct gpuio_row *route)
{
	const struct gpu *gpu = view_gpu(view, route->gpu);
	char name[PATH_MAX];

	put_text(json, "gpu", gpu_name(route->gpu).s);
	put_text(json, "storage", gpuio_storage_name(route, name, sizeof(name)));
	put_device(json, route->device);
	put_text(json, "mount", report_mount_point(report, route, name));
	put_text(json, "filesystem", route->filesystem);
	put_name(json, "pcie", GPUIO_NAMES_RELATION,
		 gpuio_pcie_relation(gpu ? gpu->record->pci : "", route->device));
	put_name(json, "path", GPUIO_NAMES_PATH, route->path);
	put_name(json, "source", GPUIO_NAMES_SOURCE, route->source);
	put_name(json, "direction", GPUIO_NAMES_DIRECTION, route->direction);
	put_name(json, "reason", GPUIO_NAMES_REASON, route->reason);
	put_name(json, "errno", GPUIO_NAMES_ERRNO, route->error ?: GPUIO_NONE);
	put_amounts(json, &route->counters);
}

void put_routes(struct json_object *array, const struct view *view,
		const struct report *report, bool only_errors)
{
	struct gpuio_row *routes = only_errors ? report_failed_routes(report, BY_ALL) :
						 report_routes(report, BY_ALL);

	for (const struct gpuio_row *route = routes; route; route = route->next)
		put_route(push_object(array), view, report, route);
	rows_free(routes);
}

/* An obstacle's text is escaped already. */
static void put_cause_briefly(struct json_object *json, const struct cause *cause)
{
	json_object_object_add(json, "cause", json_object_new_string(cause->obstacle->finding));
	json_object_object_add(json, "remedy", json_object_new_string(cause->obstacle->remedy));
}

static void put_reasons(struct json_object *array, const struct report *report)
{
	struct gpuio_row *reasons = report_reasons(report, 0);
	struct gpuio_row *errors = report_reasons(report, BY_ERROR);

	for (const struct gpuio_row *reason = reasons; reason; reason = reason->next) {
		struct json_object *json = push_object(array);
		const struct cause *cause = cause_of(report_causes(report),
						     topic_of_reason(reason->reason));
		const struct gpuio_row *main = errors;

		while (main->reason != reason->reason)
			main = main->next;
		put_name(json, "reason", GPUIO_NAMES_REASON, reason->reason);
		put_number(json, "ops", reason->counters.ops);
		put_number(json, "bytes", reason->counters.bytes);
		if (cause)
			put_cause_briefly(json, cause);
		else
			put_text(json, "remedy",
				 explain_reason(reason->reason, main->error).remedy);
	}
	rows_free(reasons);
	rows_free(errors);
}

static void put_events(struct json_object *parent, const struct report *report)
{
	struct gpuio_row *events = report_events(report);

	for (const struct gpuio_row *event = events; event; event = event->next) {
		struct json_object *json = put_object(parent,
						      gpuio_name(GPUIO_NAMES_EVENT, event->event));

		put_amounts(json, &event->counters);
		put_number(json, "latency_ns", event->counters.latency_sum);
	}
	rows_free(events);
}

static void put_fraction(struct json_object *json, const char *key, struct share share, bool known)
{
	if (known && share.total)
		put_percent(json, key, share_millionths(share));
	else
		put_null(json, key);
}

void put_share(struct json_object *json, const struct report *report)
{
	struct share share = report_share(report);

	put_fraction(json, "share_percent", share,
		     !share.unknown && report_measures(report, GPUIO_ACCT_PATH_BYPASS));
	share.total -= share.bypass;
	put_fraction(json, "fastpath_percent", share, !share.unknown);
}

void put_p99(struct json_object *json, const struct view *view, const struct report *report)
{
	uint64_t p99 = report_summary(report, view->status).p99;

	json_object_object_add(json, "latency_p99_ns", p99 ? json_object_new_uint64(p99) : NULL);
}

void put_counters(struct json_object *json, const struct view *view,
		  const struct report *report)
{
	struct gpuio_row *sources =
		rows_group(report->rows.stats,
			   report_filter(report, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ANY), BY_SOURCE);
	struct json_object *by_source;

	put_share(json, report);
	for (int path = 0; path <= GPUIO_ACCT_PATH_BYPASS; path++)
		put_path(json, gpuio_name(GPUIO_NAMES_PATH, path), view, report, path, GPUIO_ANY);
	json_bypass(json, report);
	put_p99(json, view, report);

	by_source = put_object(json, "fastpath_sources");
	for (const struct gpuio_row *row = sources; row; row = row->next)
		put_path(by_source, gpuio_name(GPUIO_NAMES_SOURCE, row->source), view, report,
			 GPUIO_ACCT_PATH_FASTPATH, row->source);
	rows_free(sources);

	if (report_measures(report, GPUIO_ACCT_PATH_FALLBACK))
		put_reasons(put_array(json, "reasons"), report);
	else
		put_null(json, "reasons");
	put_routes(put_array(json, "failures"), view, report, true);
	put_events(put_object(json, "events"), report);
}

static void put_file(struct json_object *json, const struct view *view, const struct report *report,
		     const struct file *file)
{
	const struct gpuio_file *name = file->record->file;
	struct report part = report_of_file(report, file);

	put_text(json, "path", file_is_rest(file) ? REST_OF_FILES : name->path);
	put_flag(json, "rest", file_is_rest(file));
	put_text(json, "mount", *name->filesystem ? name->mount : NULL);
	put_device(json, name->device);
	put_text(json, "filesystem", name->filesystem);
	put_share(json, &part);
	for (int path = 0; path < PATHS; path++)
		put_path(json, gpuio_name(GPUIO_NAMES_PATH, path), view, &part, path, GPUIO_ANY);
	put_path(json, "bypass", view, &part, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY);
	json_bypass(json, &part);
	put_reasons(put_array(json, "reasons"), &part);
	put_number(json, "errors", report_sum_all(&part).errors);
	put_number(json, "refusals", report_failures(&part, GPUIO_ACCT_EVENT_HANDLE_REGISTER));
}

/* Returns how many there was no room for. Those that a failed verdict names are always there. */
static size_t put_files(struct json_object *array, const struct view *view,
			const struct report *report, bool all)
{
	const struct options *options = view->options;
	const struct inquiry *inquiry = report->inquiry;
	const struct file *slowest[WORST_FILES];
	size_t listed = 0, left_out = 0, named = 0;

	if (options->require && report_verdict(report, options->required) != OUTCOME_MET)
		named = report_slowest_files(report, slowest);
	for (size_t i = 0; inquiry && i < inquiry->file_count; i++) {
		const struct file *file = &inquiry->files[i];
		bool due = file_is_listed(report, file, all);
		bool put = due && (listed++ < WORST_FILES || all);

		for (size_t j = 0; j < named; j++)
			put |= slowest[j] == file;
		if (put)
			put_file(push_object(array), view, report, file);
		left_out += due && !put;
	}
	return left_out;
}

static void put_refusal(struct json_object *json, const struct refusal *refusal)
{
	const struct gpuio_counters *sum = &refusal->row->counters;

	put_name(json, "event", GPUIO_NAMES_EVENT, refusal->topic.event);
	if (refusal->topic.event == GPUIO_ACCT_EVENT_HANDLE_REGISTER) {
		put_text(json, "path", file_is_rest(refusal->file) ? REST_OF_FILES :
			 refusal->file->record->file->path);
		put_flag(json, "served", refusal->file->routes);
	}
	if (refusal->topic.event == GPUIO_ACCT_EVENT_BUF_REGISTER)
		put_number(json, "size", sum->bytes / sum->errors);
	put_number(json, "count", sum->errors);
	put_number(json, "code", refusal->topic.code);
	put_text(json, "meaning", refusal->meaning);
	if (refusal->cause)
		put_cause_briefly(json, refusal->cause);
}

static void put_cause(struct json_object *json, const struct cause *cause)
{
	const struct topic *topic = &cause->topic;

	obstacle_json(json, cause->obstacle);
	put_text(json, "explains", topic->reason != GPUIO_NONE ? "fallback" :
		 topic->event != GPUIO_NONE ? "refusal" : "errors");
	put_flag(json, "deciding", !counters_are_idle(&cause->decided));
	put_amounts(json, &cause->held);
	put_amounts(put_object(json, "decided"), &cause->decided);
	json = put_object(json, "topic");
	put_name(json, "reason", GPUIO_NAMES_REASON, topic->reason);
	put_name(json, "event", GPUIO_NAMES_EVENT, topic->event);
	if (topic->event != GPUIO_NONE)
		put_number(json, "code", topic->code);
}

void put_inquiry(struct json_object *json, const struct view *view,
		 const struct report *report)
{
	struct json_object *array = put_array(json, "diagnosis");

	for (const struct cause *cause = report_causes(report); cause; cause = cause->next)
		put_cause(push_object(array), cause);
	if (!scope_is_task(report->scope))
		return;
	array = put_array(json, "refusals");
	for (const struct refusal *refusal = report->inquiry ? report->inquiry->refusals : NULL;
	     refusal; refusal = refusal->next)
		put_refusal(push_object(array), refusal);
	if (report->scope == GPUIO_THREAD)
		return;
	put_number(json, "more_bad_files",
		   put_files(put_array(json, "worst_files"), view, report, false));
	if (view->options->files)
		put_files(put_array(json, "files"), view, report, true);
}
