// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

#include "belonging.h"
#include "common/coverage.h"
#include "common/process.h"
#include "common/typed.h"
#include "common/users.h"
#include "document.h"
#include "findings.h"
#include "needs.h"
#include "prospect.h"
#include "report/judge.h"
#include "tally_gaps.h"
#include "times.h"

enum detail {
	/* A line of a list in text. */
	BRIEF,
	/* All figures, but no findings. */
	RATES,
	FULL,
};

static void put_gpu_identity(struct json_object *json, const struct view *view, int number)
{
	const struct gpu *gpu = view_gpu(view, number);

	put_text(json, "name", gpu_name(number).s);
	put_text(json, "pci", gpu ? gpu->record->pci : NULL);
	put_text(json, "uuid", gpu ? gpu->uuid : NULL);
	if (gpu)
		put_flag(json, "present", gpu->record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT);
}

/* @put is NULL for their names alone. */
static void put_gpus(struct json_object *list, const struct subject *subject,
		     void (*put)(struct json_object *json, const struct subject *subject))
{
	struct tally part;

	for (size_t cursor = 0; view_next_gpu(subject->view, subject->tally, &cursor, &part);) {
		struct json_object *json = push_object(list);

		put_gpu_identity(json, subject->view, part.gpu);
		if (put) {
			put_coverage(json, &part);
			put(json, subject_part(subject, &part));
		}
	}
}

static void put_task(struct json_object *json, const struct gpuio_record *task)
{
	put_number(json, "pid", task->pid);
	if (task->tid)
		put_number(json, "tid", task->tid);
	put_text(json, "comm", task->comm);
	put_number(json, "uid", task->uid);
	put_words(json, "user", user_name(task->uid).s);
	if (task->exit_code == GPUIO_NONE)
		return;
	if (WIFSIGNALED(task->exit_code))
		put_number(json, "signal", WTERMSIG(task->exit_code));
	put_number(json, "exit_code", WIFSIGNALED(task->exit_code) ?
		   128 + WTERMSIG(task->exit_code) : WEXITSTATUS(task->exit_code));
}

static void put_identity(struct json_object *json, const struct view *view,
			 const struct tally *tally)
{
	static const char *const scopes[] = {
		[GPUIO_SYSTEM] = "system", [GPUIO_GPU] = "gpu", [GPUIO_PROCESS] = "process",
		[GPUIO_THREAD] = "thread", [GPUIO_CGROUP] = "cgroup", [GPUIO_WATCH] = "command",
	};
	static const char *const namings[] = {
		[BY_JOB] = "job", [BY_CONTAINER] = "container", [BY_POD] = "pod",
	};
	const struct gpuio_record *record = tally->record;
	const struct options *options = view->options;
	bool task = scope_is_task(tally->scope);
	uint64_t rank;

	put_words(json, "scope", options->block ? "block" : scopes[tally->scope]);
	if (task)
		put_task(json, record);
	if (options->children)
		put_flag(json, "children", true);
	if (tally->scope == GPUIO_WATCH || options->children)
		put_number(json, "running", record->members);
	if (task || tally->scope == GPUIO_CGROUP)
		put_number(json, "cgroup_id", record->cgroup_id);
	if (*record->cgroup_path || tally->scope == GPUIO_CGROUP)
		put_text(json, "cgroup", *record->cgroup_path ? record->cgroup_path :
			 view->target.path ?: options->argument);
	if (options->naming != BY_CGROUP)
		put_words(json, "named_by", namings[options->naming]);
	put_belonging(json, view, tally);
	if (options->mode == MODE_LAUNCH && own_rank() && parse_decimal(own_rank(), 0, "", &rank))
		put_number(json, "rank", MIN(rank, INT_MAX));
	put_number(json, "start_time_ns", options->block ? view->block.time :
		   view->launched ?: record->start_time);
	if (record->end_time && !options->block)
		put_number(json, "end_time_ns", record->end_time);
}

static void put_narrowing(struct json_object *json, const struct subject *subject)
{
	const struct tally *tally = subject->tally;

	if (tally->gpu != GPUIO_ANY)
		put_gpu_identity(put_object(json, "gpu"), subject->view, tally->gpu);
	if (tally->gpus.numbers)
		put_gpus(put_array(json, "only_gpus"), subject, NULL);
	if (!tally->storage)
		return;
	json = put_object(json, "storage");
	put_text(json, "path", subject->view->options->storage);
	put_device(json, tally->storage);
	put_routes(put_array(json, "unplaced"), subject, tally->rows.unplaced);
}

/* The bytes of a tally, or 0 if a list would leave it out. */
static uint64_t news_in(const struct view *view, const struct tally *tally)
{
	struct subject subject = { view, tally, &(struct inquiry){ } };
	struct gpuio_counters sum = tally_sum_all(tally);
	const struct report *report;
	uint64_t bytes;

	if (counters_are_idle(&sum) && !tally_refusals(tally))
		return 0;
	report = report_of(json_object_new_object());
	put_narrowing(report->json, &subject);
	put_usage_briefly(report->json, &subject);
	put_refused(report->json, &subject);
	bytes = report_is_blank(report) ? 0 : report_share(report).total ?: 1;
	json_object_put(report->json);
	return bytes;
}

static uint64_t news_of_process(const struct view *view, const struct gpuio_record *record)
{
	return news_in(view, &(struct tally){ GPUIO_PROCESS, record, rows_of(record), GPUIO_ANY });
}

struct brood {
	const struct view *view;
	uint64_t bytes;
};

/* A report can do without the hint, so failures pass in silence. */
static bool add_child(pid_t pid, void *arg)
{
	struct gpuio_record *child;
	struct brood *brood = arg;

	if (!gpuio_get(brood->view->conn, GPUIO_PROCESS, pid, view_want(brood->view), &child)) {
		brood->bytes += news_of_process(brood->view, child);
		gpuio_record_free(child);
	}
	return false;
}

/* Of an idle process. Not by a watch, which would make the module count those without a GPU. */
static void put_children_bytes(struct json_object *json, const struct view *view)
{
	const struct options *options = view->options;
	struct brood brood = { view };

	if (options->mode == MODE_PROCESS && !options->children && !options->block &&
	    !view->whole.record->end_time && !news_of_process(view, view->whole.record) &&
	    proc_is_ours())
		process_tree_find(options->pid, add_child, &brood);
	if (brood.bytes)
		put_number(json, "children_bytes", brood.bytes);
}

/* Diagnoses @tally, whose routes are then those of @inquiry. */
static void put_report(const struct report *report, const struct view *view, struct tally *tally,
		       struct inquiry *inquiry, enum detail detail)
{
	struct subject subject = { view, tally, inquiry };
	const struct options *options = view->options;
	struct json_object *json = report->json;
	/* The diagnosis splits routes by their amounts, and leaves them without times. */
	const struct tally measured = *tally;

	view_inquire(view, tally, inquiry);
	put_identity(json, view, tally);
	put_narrowing(json, &subject);
	if (view->rates && detail != FULL)
		put_number(json, "interval_ns", tally->span);
	put_coverage(json, tally);
	put_refused(json, &subject);
	if (detail != BRIEF || options->mode == MODE_TOP)
		put_times(json, subject_part(&subject, &measured));
	if (detail == BRIEF) {
		put_usage_briefly(json, &subject);
		if (options->mode == MODE_TOP)
			report_judge(report);
		return;
	}
	put_usage(json, &subject);
	put_times_of_parts(json, subject_part(&subject, &measured));
	if (options->level >= 3)
		put_gpus(put_array(json, "gpus"), &subject, put_usage);
	else if (tally->scope == GPUIO_SYSTEM)
		put_gpus(put_array(json, "gpu_totals"), &subject, put_usage_briefly);
	if (options->require && !report->whole)
		put_verdict(report, options->required);
	if (detail == FULL) {
		put_findings(report, &subject);
		put_needs(report, view, tally);
		put_prospect(json, &subject);
	}
	report_judge(report);
}

/* This much tells without making a report that it would not be blank. */
static bool has_moved(const struct tally *tally, int path)
{
	return tally_sum(tally, path, GPUIO_ANY).bytes && tally_measures(tally, path);
}

/* --top keeps a process that pauses. JSON has even one that has only opened its library. */
static bool is_listed(const struct view *view, const struct tally *task, enum detail detail)
{
	const struct gpuio_record *record = task->record;
	struct tally ever = *task;

	if (view->options->mode == MODE_TOP && !record->end_time)
		ever.rows = rows_of(record);
	return (detail == FULL && !view->options->gpu && !view->storage &&
		(!record->bypass || record->stats || record->events)) ||
	       has_moved(&ever, GPUIO_ACCT_PATH_FASTPATH) ||
	       has_moved(&ever, GPUIO_ACCT_PATH_FALLBACK) || news_in(view, &ever);
}

static void put_members(const struct report *whole, const struct view *view, enum detail detail)
{
	const struct options *options = view->options;
	struct json_object *list = put_array(whole->json,
					     options->threads ? "threads" : "processes");

	if (!options->json && !options->csv && (options->level == 1 || detail == RATES))
		detail = BRIEF;
	for (size_t i = 0; i < view->member_count; i++) {
		struct tally task = view_member(view, i);
		struct inquiry inquiry = { };
		struct json_object *json;

		if (!is_listed(view, &task, detail))
			continue;
		if (detail == FULL && task.scope == GPUIO_PROCESS &&
		    (tally_has_trouble(&task) || tally_has_much_bypass(&task)))
			view_read_files(view, &task, &inquiry.files);
		json = json_object_new_object();
		put_report(part_of(whole, json), view, &task, &inquiry, detail);
		inquiry_clear(&inquiry);
		/* One that will only be printed is kept as its text, in a tenth of the memory. */
		if (options->json)
			json_print_as(push_object(list), json);
		else
			json_object_array_add(list, json_object_get(json));
		json_object_put(json);
	}
}

static struct json_object *begin_report(struct view *view, uint64_t time)
{
	const struct gpuio_buckets *edges = view->status->edges;
	time_t seconds = (view->epoch + time) / NS_PER_SEC;
	struct json_object *json = report_new();
	struct utsname system;

	json_object_put(view->repeats);
	view->repeats = json_object_new_object();
	uname(&system);
	put_text(json, "load_id", text_of("%016" PRIx64, view->status->load_id).s);
	put_number(json, "level", view->options->level);
	put_number(json, "time_ns", time);
	put_number(json, "unix_time_ms", (view->epoch + time) / NS_PER_MS);
	put_text(json, "host", system.nodename);
	put_number(json, "utc_offset_s", localtime(&seconds)->tm_gmtoff);
	put_text(json, "library", view_library(view));
	put_number(json, "load_time_ns", view->status->load_time);
	if (view->options->level >= 2) {
		put_numbers(json, "size_edges", edges[GPUIO_HIST_SIZE].value,
			    edges[GPUIO_HIST_SIZE].count);
		put_numbers(json, "latency_edges_ns", edges[GPUIO_HIST_LATENCY].value,
			    edges[GPUIO_HIST_LATENCY].count);
	}
	return json;
}

static void put_module(struct json_object *json, const struct view *view)
{
	struct json_object *sources = put_object(json, "sources");
	struct json_object *losses = put_object(json, "losses");
	uint64_t unowned = 0;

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
	if (!view->unowned)
		return;
	for (const struct gpuio_row *row = view->unowned->stats; row; row = row->next)
		if (row->path < LIBRARY_PATHS && (view->gpu == GPUIO_ANY || row->gpu == view->gpu))
			unowned += row->counters.bytes;
	put_number(json, "unowned_bytes", unowned);
}

static void put_surroundings(struct json_object *json, const struct view *view, enum detail detail)
{
	const struct options *options = view->options;
	struct json_object *part;

	if (options->mode == MODE_LAUNCH) {
		part = put_array(json, "command");
		for (char **word = options->operands; *word; word++)
			json_object_array_add(part, json_object_new_string(safe(*word)));
	}
	if (options->mode == MODE_TOP || (options->mode == MODE_ALL && detail == FULL)) {
		part = put_object(json, "coverage_now");
		for (int i = 0; i < COVERAGES; i++)
			put_extent(part, covered_path(i),
				   view_present_coverage(view, covered_path(i)));
	}
	if (view->has_io && detail == FULL) {
		part = put_object(json, "ordinary_io");
		for (size_t i = 0; i < IO_COUNTERS; i++)
			put_number(part, io_names[i], view->io[i]);
	}
	put_children_bytes(json, view);
	if (view->elsewhere)
		put_text(json, "ran_elsewhere", view->elsewhere);
	put_module(json, view);
}

static struct json_object *collect(struct view *view, struct tally tally, struct inquiry *inquiry,
				   enum detail detail)
{
	const struct report *report = report_of(begin_report(view, tally.record->time));
	const struct options *options = view->options;

	put_surroundings(report->json, view, detail);
	put_report(report, view, &tally, inquiry, detail);
	if (options->mode == MODE_ALL || options->mode == MODE_TOP || options->threads)
		put_members(report, view, detail);
	inquiry_clear(inquiry);
	return report->json;
}

static struct json_object *collect_block(struct view *view, struct tally tally,
					 struct inquiry *inquiry)
{
	struct block *block = &view->block;
	struct json_object *json;

	tally.rows = change_between(block->rows, tally.rows);
	tally.span = tally.record->time - block->time;
	tally.from = block->from;
	files_subtract(&inquiry->files, &block->files, block->time, tally.rows);
	json = collect(view, tally, inquiry, FULL);
	put_number(json, "end_time_ns", tally.record->time);
	change_free(tally.rows);
	return json;
}

int collect_totals(struct view *view, struct json_object **json)
{
	struct tally tally = view_totals(view);
	struct inquiry inquiry = { };
	int status = view_read_files(view, &tally, &inquiry.files);

	if (status)
		inquiry_clear(&inquiry);
	else if (view->options->block)
		*json = collect_block(view, tally, &inquiry);
	else
		*json = collect(view, tally, &inquiry, FULL);
	return status;
}

struct json_object *collect_interval(struct view *view)
{
	return collect(view, view_change(view), &(struct inquiry){ }, RATES);
}

struct json_object *collect_exit(struct view *view, struct gpuio_record *record,
				 enum gpuio_scope scope, struct inquiry *inquiry)
{
	struct tally tally = { scope, record, rows_of(record), GPUIO_ANY };
	struct json_object *json;

	/* A program that only read its settings is no news. */
	if (!is_listed(view, &tally, FULL))
		return NULL;
	json = begin_report(view, record->time);
	put_report(report_of(json), view, &tally, inquiry, FULL);
	put_number(json, "lost", record->lost);
	return json;
}

struct json_object *collect_lost(uint64_t count)
{
	struct json_object *json = report_new();

	put_text(json, "scope", "lost");
	put_number(json, "lost", count);
	return json;
}
