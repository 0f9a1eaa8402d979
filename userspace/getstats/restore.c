// SPDX-License-Identifier: GPL-2.0
/* The identity and coverage of a saved report, and its GPUs' parts. */
#include <sys/wait.h>

#include "restore.h"

struct gpuio_coverage restore_coverage(struct reader *reader, struct json_object *json, int path)
{
	const char *name = gpuio_name(GPUIO_NAMES_PATH, path);
	struct gpuio_coverage coverage = { .cause = GPUIO_NONE };

	/* Before these two had their own, the fallback was seen through the calls. */
	if (path == GPUIO_ACCT_PATH_CALL && !member(json, name))
		return restore_coverage(reader, json, GPUIO_ACCT_PATH_FALLBACK);
	if (path == GPUIO_ACCT_PATH_BYPASS && !member(json, name))
		return (struct gpuio_coverage){ GPUIO_ACCT_COVERAGE_STATE_NONE, GPUIO_NONE };
	json = get_object(reader, json, name);
	if (!json)
		reader_fault(reader, text_of("coverage.%s", name).s, "is missing");
	coverage.state = get_name(reader, json, "state", GPUIO_NAMES_COVERAGE_STATE);
	coverage.since = get_figure(reader, json, "since_ns");
	if (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		coverage.cause = get_name_or_none(reader, json, "cause", GPUIO_NAMES_CAUSE);
	return coverage;
}

/* One gap stands for all of a path's. */
static void restore_gaps(struct reader *reader, struct json_object *coverage,
			 struct gpuio_record *record, int path)
{
	struct json_object *json = member(coverage, gpuio_name(GPUIO_NAMES_PATH, path));
	struct gpuio_gap *gap;

	if (gpuio_coverage(record, path)->state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		return;
	gap = reader_new(reader, struct gpuio_gap);
	*gap = (struct gpuio_gap){
		.next = record->gaps,
		.path = path,
		.cause = gpuio_coverage(record, path)->cause,
		.until = get_figure_or(reader, json, "until_ns", UINT64_MAX),
		.bytes_max = get_figure_or(reader, json, "missed_bytes_max", UINT64_MAX),
	};
	record->gaps = gap;
}

/* Version 0.2.0 kept it with the figures, apart for reads from the page cache. */
static struct gpuio_coverage older_bypass_coverage(struct reader *reader, struct json_object *json)
{
	struct json_object *bypass = get_object(reader, json, "bypass");
	struct gpuio_coverage coverage = {
		GPUIO_ACCT_COVERAGE_STATE_NONE, GPUIO_ACCT_CAUSE_SOURCE_OFF
	};

	if (!bypass)
		return coverage;
	coverage.state = GPUIO_ACCT_COVERAGE_STATE_PARTIAL;
	coverage.since = get_figure_or(reader, member(bypass, "coverage"), "since_ns", 0);
	if (get_name(reader, member(bypass, "coverage"), "state", GPUIO_NAMES_COVERAGE_STATE))
		coverage.cause = GPUIO_ACCT_CAUSE_LATE_START;
	else if (get_name(reader, member(bypass, "cache_coverage"), "state",
			  GPUIO_NAMES_COVERAGE_STATE))
		coverage.cause = CAUSE_CACHE_UNCOUNTED;
	else
		coverage = (struct gpuio_coverage){
			GPUIO_ACCT_COVERAGE_STATE_COMPLETE, GPUIO_NONE, coverage.since
		};
	return coverage;
}

static void restore_coverages(struct reader *reader, struct json_object *json,
			      struct gpuio_record *record)
{
	struct json_object *coverage = get_object(reader, json, "coverage");

	record->gaps = NULL;
	for (int i = 0; i < COVERAGES; i++) {
		int path = covered_path(i);

		*record_coverage(record, path) = restore_coverage(reader, coverage, path);
		if (path == GPUIO_ACCT_PATH_BYPASS && !member(coverage, "bypass") &&
		    json_object_object_get_ex(json, "bypass", NULL))
			record->bypass_coverage = older_bypass_coverage(reader, json);
		restore_gaps(reader, coverage, record, path);
	}
}

static void restore_task(const struct restoration *from, struct json_object *json,
			 struct gpuio_record *task)
{
	struct reader *reader = from->reader;

	task->pid = get_number(reader, json, "pid", INT_MAX);
	task->uid = get_number(reader, json, "uid", UINT32_MAX);
	snprintf(task->comm, sizeof(task->comm), "%s", get_text(reader, json, "comm") ?: "");
	if (member(json, "tid"))
		task->tid = get_number(reader, json, "tid", INT_MAX);
	if (member(json, "running"))
		task->members = get_number(reader, json, "running", UINT32_MAX);
	if (member(json, "signal"))
		task->exit_code = W_EXITCODE(0, get_number(reader, json, "signal", 126));
	else if (member(json, "exit_code"))
		task->exit_code = W_EXITCODE(get_number(reader, json, "exit_code", 255), 0);
	from->saved->user = member(json, "user") ? get_safe(reader, json, "user") :
			    reader_copy(reader, text_of("user %u", task->uid).s);
}

static struct gpuio_record *restore_record(const struct restoration *from, struct json_object *json,
					   enum gpuio_scope scope)
{
	struct reader *reader = from->reader;
	struct gpuio_record *record = reader_new(reader, struct gpuio_record);

	record->exit_code = GPUIO_NONE;
	record->gpu = GPUIO_NONE;
	record->load_id = from->status->load_id;
	record->time = from->status->time;
	record->start_time = get_figure(reader, json, "start_time_ns");
	record->end_time = get_figure_or(reader, json, "end_time_ns", 0);
	if (record->end_time && record->end_time < record->start_time)
		reader_fault(reader, "end_time_ns", "is before the start");
	/* The members of a list were read after the whole, whose time alone is saved. */
	if (record->time < record->start_time)
		record->time = record->start_time;
	record->cgroup_id = get_figure_or(reader, json, "cgroup_id", 0);
	record->cgroup_path = get_text(reader, json, "cgroup") ?: "";
	if (scope_is_task(scope))
		restore_task(from, json, record);
	restore_coverages(reader, json, record);
	return record;
}

struct json_object *gpu_entries(struct reader *reader, struct json_object *json)
{
	return get_array(reader, json, member(json, "gpus") ? "gpus" : "gpu_totals", MAX_GPUS);
}

static void restore_gpus(const struct restoration *from, struct json_object *json,
			 const struct report *whole)
{
	struct json_object *entries = gpu_entries(from->reader, json);
	struct saved *saved = from->saved;

	if (!entries)
		return;
	saved->gpu_count = length_of(entries);
	saved->gpus = reader_alloc(from->reader, saved->gpu_count * sizeof(*saved->gpus));
	for (size_t i = 0; i < saved->gpu_count; i++) {
		struct json_object *entry = json_object_array_get_idx(entries, i);
		struct report *part = &saved->gpus[i];

		*part = report_of_gpu(whole, get_gpu(from->reader, entry, "name"));
		if (member(entry, "coverage")) {
			struct gpuio_record *record = reader_new(from->reader, struct gpuio_record);

			*record = *whole->record;
			restore_coverages(from->reader, entry, record);
			part->record = record;
		}
		part->rows.stats = NULL;
		part->rows.bypass = NULL;
		part->rows.bypass_stats = NULL;
		restore_stats(from, entry, part, !member(json, "gpus"));
		restore_bypass(from, entry, part, !member(json, "gpus"));
		part->rows.events = restore_events(from->reader, entry, part->gpu,
						   whole->rows.events);
	}
}

static struct gpu_set restore_gpu_set(struct reader *reader, struct json_object *json)
{
	struct json_object *entries = get_array(reader, json, "only_gpus", MAX_GPUS);
	struct gpu_set set = { };

	for (size_t i = 0; i < length_of(entries); i++) {
		int gpu = get_gpu(reader, json_object_array_get_idx(entries, i), "name");

		if (gpu < 0)
			set.unknown = true;
		else if (gpu < GPU_SET_SIZE)
			set.numbers |= 1ULL << gpu;
	}
	return set;
}

static struct need restore_need(struct reader *reader, struct json_object *json)
{
	struct json_object *saved = get_object(reader, json, "needs_probes");
	struct need need = { .library = get_text(reader, json, "unwatched_library") };

	if (saved) {
		need.topic = as_text(reader, member(saved, "for"), "for");
		need.detail = text_of("%s", as_text(reader, member(saved, "detail"), "detail"));
		need.command = as_text(reader, member(saved, "command"), "command");
	}
	return need;
}

struct report restore_report(struct reader *reader, struct gpuio_status *status, int level,
			     struct json_object *json)
{
	struct restoration from = { reader, status, reader_new(reader, struct saved), level };
	struct json_object *gpu = get_object(reader, json, "gpu");
	struct report report = { .saved = from.saved };

	report.scope = get_choice(reader, json, "scope", scope_names, ARRAY_SIZE(scope_names));
	report.record = restore_record(&from, json, report.scope);
	report.gpu = gpu ? get_gpu(reader, gpu, "name") : GPUIO_ANY;
	report.gpus = restore_gpu_set(reader, json);
	report.interval = get_figure_or(reader, json, "interval_ns", 0);
	report.storage = get_device(reader, get_object(reader, json, "storage"));
	restore_stats(&from, json, &report, false);
	restore_bypass(&from, json, &report, false);
	restore_routes(&from, json, &report);
	report.rows.events = restore_events(reader, json, own_gpu(&report), NULL);
	restore_refused(&from, json, &report);
	report.inquiry = restore_inquiry(&from, json, &report);
	restore_gpus(&from, json, &report);
	from.saved->need = restore_need(reader, json);
	from.saved->older = !member(member(json, "coverage"), "bypass");
	return report;
}
