// SPDX-License-Identifier: GPL-2.0
/* JSON reports. Documentation/usage.md lists the keys; none may change its meaning. */
#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

#include "belonging.h"
#include "common/json.h"
#include "explain.h"
#include "print.h"

static void put_null(struct json_object *parent, const char *key)
{
	json_object_object_add(parent, key, NULL);
}

static void put_percent(struct json_object *parent, const char *key, uint32_t millionths)
{
	double percent = millionths / 1e4;

	json_object_object_add(parent, key,
			       json_object_new_double_s(percent, text_of("%g", percent).s));
}

static void put_name(struct json_object *parent, const char *key, enum gpuio_names names, int value)
{
	put_text(parent, key, value == GPUIO_NONE ? NULL : gpuio_name(names, value));
}

static void put_numbers(struct json_object *parent, const char *key, const uint64_t *values,
			size_t count)
{
	struct json_object *array = put_array(parent, key);

	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, json_object_new_uint64(values[i]));
}

static void put_amounts(struct json_object *json, const struct gpuio_counters *sum)
{
	put_number(json, "ops", sum->ops);
	put_number(json, "errors", sum->errors);
	put_number(json, "bytes", sum->bytes);
}

static void put_transfers(struct json_object *json, const struct view *view,
			  const struct report *report, const struct gpuio_filter *filter)
{
	struct gpuio_counters sum = gpuio_sum(report->rows.stats, filter);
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
	gpuio_sum_hist(report->rows.stats, filter, GPUIO_HIST_SIZE, counts);
	put_numbers(json, "size_hist", counts, edges[GPUIO_HIST_SIZE].count);
	gpuio_sum_hist(report->rows.stats, filter, GPUIO_HIST_LATENCY, counts);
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

static void put_path_briefly(struct json_object *parent, const struct report *report, int path)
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

static void put_routes(struct json_object *array, const struct view *view,
		       const struct report *report, bool only_errors)
{
	struct gpuio_row *routes = report_routes(report, BY_ALL);

	for (const struct gpuio_row *route = routes; route; route = route->next)
		if (route->counters.errors || !only_errors)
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

static void put_share(struct json_object *json, const struct report *report)
{
	struct share share = report_share(report);

	if (share.total && share.certainty != SHARE_UNKNOWN)
		put_percent(json, "fastpath_percent", share_millionths(share));
	else
		put_null(json, "fastpath_percent");
}

static void put_p99(struct json_object *json, const struct view *view, const struct report *report)
{
	uint64_t p99 = report_summary(report, view->status).p99;

	json_object_object_add(json, "latency_p99_ns", p99 ? json_object_new_uint64(p99) : NULL);
}

static void put_counters(struct json_object *json, const struct view *view,
			 const struct report *report)
{
	struct gpuio_row *sources =
		rows_group(report->rows.stats,
			   report_filter(report, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ANY), BY_SOURCE);
	struct json_object *by_source;

	put_share(json, report);
	for (int path = 0; path <= GPUIO_ACCT_PATH_BATCH; path++)
		put_path(json, gpuio_name(GPUIO_NAMES_PATH, path), view, report, path, GPUIO_ANY);
	json_bypass(json, view, report);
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
	put_reasons(put_array(json, "reasons"), &part);
	put_number(json, "errors", report_sum(&part, GPUIO_ANY, GPUIO_ANY).errors);
	put_number(json, "refusals", report_failures(&part, GPUIO_ACCT_EVENT_HANDLE_REGISTER));
}

/* Returns how many there was no room for. */
static size_t put_files(struct json_object *array, const struct view *view,
			const struct report *report, bool all)
{
	const struct inquiry *inquiry = report->inquiry;
	size_t listed = 0;

	for (size_t i = 0; inquiry && i < inquiry->file_count; i++)
		if (file_is_listed(report, &inquiry->files[i], all) &&
		    (listed++ < WORST_FILES || all))
			put_file(push_object(array), view, report, &inquiry->files[i]);
	return listed - json_object_array_length(array);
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

static void put_inquiry(struct json_object *json, const struct view *view,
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

static void put_gpu_identity(struct json_object *json, const struct view *view, int number)
{
	const struct gpu *gpu = view_gpu(view, number);

	put_text(json, "name", gpu_name(number).s);
	put_text(json, "pci", gpu ? gpu->record->pci : NULL);
	put_text(json, "uuid", gpu ? gpu->uuid : NULL);
	if (gpu)
		put_flag(json, "present", gpu->record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT);
}

static struct json_object *put_state(struct json_object *parent, int path,
				     struct gpuio_coverage coverage)
{
	struct json_object *json = put_object(parent, gpuio_name(GPUIO_NAMES_PATH, path));

	put_name(json, "state", GPUIO_NAMES_COVERAGE_STATE, coverage.state);
	put_number(json, "since_ns", coverage.since);
	if (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE) {
		put_name(json, "cause", GPUIO_NAMES_CAUSE, coverage.cause);
		put_text(json, "remedy", explain_cause(coverage.cause).remedy);
	}
	return json;
}

static void put_coverage(struct json_object *parent, const struct report *report)
{
	for (int path = 0; path <= GPUIO_ACCT_PATH_FALLBACK; path++) {
		struct gpuio_coverage coverage = report_coverage(report, path);
		struct json_object *json = put_state(parent, path, coverage);
		struct gpuio_gap gaps = report_gaps(report, path);

		if (coverage.state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
			continue;
		if (gaps.until != UINT64_MAX)
			put_number(json, "until_ns", gaps.until);
		if (gaps.bytes_max != UINT64_MAX)
			put_number(json, "missed_bytes_max", gaps.bytes_max);
	}
}

static void put_gpus(struct json_object *array, const struct view *view,
		     const struct report *report)
{
	struct report part;

	for (size_t cursor = 0; view_next_gpu(view, report, &cursor, &part);) {
		struct json_object *json = push_object(array);

		put_gpu_identity(json, view, part.gpu);
		put_coverage(put_object(json, "coverage"), &part);
		put_counters(json, view, &part);
		put_routes(put_array(json, "routes"), view, &part, false);
	}
}

static void put_chosen_gpus(struct json_object *array, const struct view *view,
			    const struct report *report)
{
	struct report part;

	for (size_t cursor = 0; view_next_gpu(view, report, &cursor, &part);)
		put_gpu_identity(push_object(array), view, part.gpu);
}

/* Enough for each GPU's line, in a fraction of the room that "gpus" takes. */
static void put_gpu_totals(struct json_object *array, const struct view *view,
			   const struct report *report)
{
	struct report part;

	for (size_t cursor = 0; view_next_gpu(view, report, &cursor, &part);) {
		struct json_object *json = push_object(array);

		put_gpu_identity(json, view, part.gpu);
		put_coverage(put_object(json, "coverage"), &part);
		put_share(json, &part);
		for (int path = 0; path <= GPUIO_ACCT_PATH_BATCH; path++)
			put_path_briefly(json, &part, path);
		json_bypass(json, view, &part);
		put_p99(json, view, &part);
	}
}

static void put_task(struct json_object *json, const struct gpuio_record *task)
{
	put_number(json, "pid", task->pid);
	if (task->tid)
		put_number(json, "tid", task->tid);
	put_text(json, "comm", task->comm);
	put_number(json, "uid", task->uid);
	json_object_object_add(json, "user", json_object_new_string(user_name(task->uid).s));
	if (task->exit_code == GPUIO_NONE)
		return;
	if (WIFSIGNALED(task->exit_code))
		put_number(json, "signal", WTERMSIG(task->exit_code));
	put_number(json, "exit_code", WIFSIGNALED(task->exit_code) ?
		   128 + WTERMSIG(task->exit_code) : WEXITSTATUS(task->exit_code));
}

static void put_refused(struct json_object *json, const struct report *report)
{
	put_number(json, "starts", report_failures(report, GPUIO_ACCT_EVENT_DRIVER_OPEN));
	put_number(json, "files", report_failures(report, GPUIO_ACCT_EVENT_HANDLE_REGISTER));
	put_number(json, "made_good", report->made_good);
}

static void put_report(struct json_object *json, const struct view *view,
		       const struct report *report)
{
	const struct gpuio_record *record = report->record;
	bool task = scope_is_task(report->scope);

	put_text(json, "scope", scope_names[report->scope]);
	if (task)
		put_task(json, record);
	if (view->options->children)
		put_flag(json, "children", true);
	if (report->scope == GPUIO_WATCH || view->options->children)
		put_number(json, "running", record->members);
	if (task || report->scope == GPUIO_CGROUP)
		put_number(json, "cgroup_id", record->cgroup_id);
	if (*record->cgroup_path || report->scope == GPUIO_CGROUP)
		put_text(json, "cgroup", *record->cgroup_path ? record->cgroup_path :
			 view->target.path ?: view->options->argument);
	json_belonging(json, view, report);
	if (report->gpu != GPUIO_ANY)
		put_gpu_identity(put_object(json, "gpu"), view, report->gpu);
	if (report->gpus.numbers)
		put_chosen_gpus(put_array(json, "only_gpus"), view, report);
	if (report->storage) {
		struct json_object *storage = put_object(json, "storage");
		struct report unplaced = *report;

		put_text(storage, "path", view->options->storage);
		put_device(storage, report->storage);
		unplaced.rows.routes = report->rows.unplaced;
		put_routes(put_array(storage, "unplaced"), view, &unplaced, false);
	}
	put_number(json, "start_time_ns", record->start_time);
	if (record->end_time)
		put_number(json, "end_time_ns", record->end_time);
	if (report->interval)
		put_number(json, "interval_ns", report->interval);
	put_coverage(put_object(json, "coverage"), report);
	put_counters(json, view, report);
	put_routes(put_array(json, "routes"), view, report, false);
	put_refused(put_object(json, "refused"), report);
	if (!report->interval)
		put_inquiry(json, view, report);
	if (view->options->level >= 3)
		put_gpus(put_array(json, "gpus"), view, report);
	else if (report->scope == GPUIO_SYSTEM)
		put_gpu_totals(put_array(json, "gpu_totals"), view, report);
}

static void put_module(struct json_object *json, const struct view *view)
{
	struct json_object *sources = put_object(json, "sources");
	struct json_object *losses = put_object(json, "losses");

	for (const struct gpuio_source *at = view->status->sources; at; at = at->next) {
		struct json_object *source = put_object(sources, escaped(at->name).s);

		put_name(source, "state", GPUIO_NAMES_SOURCE_STATE, at->state);
		put_number(source, "since_ns", at->since);
		put_text(source, "detail", at->detail);
	}
	for (int kind = 0; kind <= GPUIO_ACCT_LOSS_KIND_RECORDS; kind++)
		put_number(losses, gpuio_name(GPUIO_NAMES_LOSS_KIND, kind), 0);
	for (const struct gpuio_loss *at = view->status->losses; at; at = at->next)
		put_number(losses, gpuio_name(GPUIO_NAMES_LOSS_KIND, at->kind), at->count);
}

static void put_verdict(struct json_object *json, const struct report *report, uint32_t required)
{
	put_text(json, "result", outcome_names[report_verdict(report, required)]);
	put_percent(json, "required_percent", required);
	put_text(json, "detail", explain_verdict(report, required).s);
}

static void put_members(struct json_object *array, const struct view *view)
{
	for (size_t i = 0; i < view->member_count; i++) {
		struct report member = view_member(view, i);
		struct inquiry inquiry = { };

		if (report_is_idle(&member) && !report_is_mostly_bypass(&member) &&
		    (view->rates || view->options->gpu || view->storage ||
		     (member.record->bypass && !member.record->stats && !member.record->events)))
			continue;
		if (!view->rates && member.scope == GPUIO_PROCESS)
			view_inquire(view, &member, &inquiry);
		put_report(push_object(array), view, &member);
		inquiry_clear(&inquiry);
	}
}

static void put_host(struct json_object *json, const struct view *view, uint64_t time)
{
	time_t seconds = (view->epoch + time) / NS_PER_SEC;
	struct utsname system;

	uname(&system);
	put_text(json, "host", system.nodename);
	put_number(json, "utc_offset_s", localtime(&seconds)->tm_gmtoff);
	put_text(json, "library", library_name(view));
	put_number(json, "load_time_ns", view->status->load_time);
}

static struct json_object *document_on(const struct view *view, const struct report *report)
{
	const struct gpuio_buckets *edges = view->status->edges;
	struct json_object *json = report_new();

	put_text(json, "load_id", text_of("%016" PRIx64, view->status->load_id).s);
	put_number(json, "level", view->options->level);
	put_number(json, "time_ns", report->record->time);
	put_number(json, "unix_time_ms", (view->epoch + report->record->time) / NS_PER_MS);
	put_host(json, view, report->record->time);
	put_report(json, view, report);
	if (view->options->level >= 2) {
		put_numbers(json, "size_edges", edges[GPUIO_HIST_SIZE].value,
			    edges[GPUIO_HIST_SIZE].count);
		put_numbers(json, "latency_edges_ns", edges[GPUIO_HIST_LATENCY].value,
			    edges[GPUIO_HIST_LATENCY].count);
	}
	return json;
}

/* One line each, so that a stream of them is JSON Lines. */
static void emit(struct json_object *json)
{
	const char *text = json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE);

	fprintf(out, "%s\n", (char *)must((void *)text));
	json_object_put(json);
}

struct json_object *json_of_view(const struct view *view, const struct report *report)
{
	struct json_object *json = document_on(view, report), *part;
	const struct options *options = view->options;

	if (options->mode == MODE_LAUNCH) {
		part = put_array(json, "command");
		for (char **word = options->operands; *word; word++)
			json_object_array_add(part, json_object_new_string(safe(*word)));
	}
	if (options->mode == MODE_ALL || options->threads)
		put_members(put_array(json, options->threads ? "threads" : "processes"), view);
	if (options->mode == MODE_ALL && !report->interval) {
		part = put_object(json, "coverage_now");
		for (int path = 0; path <= GPUIO_ACCT_PATH_FALLBACK; path++)
			put_state(part, path, view_present_coverage(view, path));
	}
	if (view->unowned) {
		struct report unowned = { GPUIO_UNOWNED, view->unowned, rows_of(view->unowned),
					  view->gpu };

		put_number(json, "unowned_bytes", report_share(&unowned).total);
	}
	if (view->has_io && !report->interval) {
		part = put_object(json, "ordinary_io");
		for (size_t i = 0; i < IO_COUNTERS; i++)
			put_number(part, io_names[i], view->io[i]);
	}
	if (view->children_bytes)
		put_number(json, "children_bytes", view->children_bytes);
	if (view->elsewhere)
		put_text(json, "ran_elsewhere", view->elsewhere->program);
	if (view->unattached)
		put_text(json, "unwatched_library", view->unattached);
	if (options->require)
		put_verdict(put_object(json, "verdict"), report, options->required);
	put_module(json, view);
	return json;
}

static void print_view(const struct view *view, const struct report *report)
{
	emit(json_of_view(view, report));
}

static void print_rates(const struct view *view, __attribute__((unused)) uint64_t index)
{
	struct report report = view_change(view);

	print_view(view, &report);
}

struct json_object *json_of_end(const struct view *view, const struct report *report)
{
	struct json_object *json = document_on(view, report);

	put_number(json, "lost", report->record->lost);
	return json;
}

static void print_ended(const struct view *view, const struct report *report)
{
	emit(json_of_end(view, report));
}

static void print_lost(uint64_t count)
{
	struct json_object *json = report_new();

	put_text(json, "scope", "lost");
	put_number(json, "lost", count);
	emit(json);
}

const struct printer json_printer = { print_view, print_rates, print_ended, print_lost };
