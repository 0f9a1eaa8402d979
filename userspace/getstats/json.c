// SPDX-License-Identifier: GPL-2.0
/* JSON reports. Documentation/usage.md lists the keys; none may change its meaning. */
#include <inttypes.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

#include "advice.h"
#include "belonging.h"
#include "explain.h"
#include "json_figures.h"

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
		put_text(json, "remedy", explain_cause(coverage.cause, path).remedy);
	}
	return json;
}

static void put_coverage(struct json_object *parent, const struct report *report)
{
	for (int i = 0; i < COVERAGES; i++) {
		int path = covered_path(i);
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
		for (int path = 0; path <= GPUIO_ACCT_PATH_BYPASS; path++)
			put_path_briefly(json, &part, path);
		json_bypass(json, &part);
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
	if (!report->interval) {
		put_inquiry(json, view, report);
		json_advice(json, view, report);
	}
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

static void put_verdict(struct json_object *json, const struct report *report,
			struct requirement required)
{
	put_text(json, "result", outcome_names[report_verdict(report, required)]);
	put_percent(json, "required_percent", required.millionths);
	put_flag(json, "no_fallback", required.no_fallback);
	put_text(json, "detail", explain_verdict(report, required).s);
}

static void put_members(struct json_object *array, const struct view *view)
{
	for (size_t i = 0; i < view->member_count; i++) {
		struct report member = view_member(view, i);
		struct inquiry inquiry = { };

		if (report_is_blank(&member) &&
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
		for (int i = 0; i < COVERAGES; i++)
			put_state(part, covered_path(i),
				  view_present_coverage(view, covered_path(i)));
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
