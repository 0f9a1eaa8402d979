// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/tool.h"
#include "inquiry.h"
#include "mounts.h"
#include "saved.h"

/**
 * struct hearing - An inquiry under way
 * @inquiry: its results
 * @report: its subject
 * @unexplained: the report's routes, less what files have accounted for
 * @address: names GPUs
 * @arg: for @address
 * @last_refusal: the end of that list
 */
struct hearing {
	struct inquiry *inquiry;
	const struct report *report;
	struct gpuio_row *unexplained;
	gpu_address_t address;
	const void *arg;
	struct refusal **last_refusal;
};

int inquiry_take_file(struct gpuio_record *record, void *arg)
{
	struct inquiry *inquiry = arg;

	if (!record->file)
		return 0;
	inquiry->files = must(reallocarray(inquiry->files, inquiry->file_count + 1,
					   sizeof(*inquiry->files)));
	inquiry->files[inquiry->file_count++] = (struct file){
		gpuio_record_keep(record), NULL, bypass_as_stats(record->bypass)
	};
	return 0;
}

const struct cause *cause_of(const struct cause *causes, struct topic topic)
{
	while (causes && !same_topic(causes->topic, topic))
		causes = causes->next;
	return causes;
}

static struct cause *cause_for(struct inquiry *inquiry, struct topic topic,
			       struct obstacle *obstacle)
{
	struct cause **link = &inquiry->causes;

	while (*link && (!same_topic((*link)->topic, topic) ||
			 strcmp((*link)->obstacle->finding, obstacle->finding)))
		link = &(*link)->next;
	if (*link) {
		obstacles_free(obstacle);
	} else {
		*link = must(calloc(1, sizeof(**link)));
		(*link)->topic = topic;
		(*link)->obstacle = obstacle;
	}
	return *link;
}

/* It takes @obstacles over. Returns the deciding cause, or NULL. */
static struct cause *blame(struct inquiry *inquiry, struct topic topic, struct obstacle *obstacles,
			   const struct gpuio_counters *amount)
{
	struct cause *first = NULL;

	for (struct obstacle *next; obstacles; obstacles = next) {
		struct cause *cause;

		next = obstacles->next;
		obstacles->next = NULL;
		cause = cause_for(inquiry, topic, obstacles);
		gpuio_add(&cause->held, amount);
		first = first ?: cause;
	}
	if (first)
		gpuio_add(&first->decided, amount);
	return first;
}

static struct obstacle *examine(const struct hearing *hearing, const struct surroundings *job,
				const struct file *file, const struct gpuio_row *row)
{
	struct symptom symptom = { job, file ? file->record->file : NULL, row };
	struct gpuio_filter fast = GPUIO_FILTER_ANY;

	fast.path = GPUIO_ACCT_PATH_FASTPATH;
	fast.gpu = row->gpu;
	symptom.file_was_fast = file && !file_is_rest(file) &&
				gpuio_sum(file->record->routes, &fast).bytes;
	symptom.pci = hearing->address(hearing->arg, row->gpu);
	return diagnose(&symptom);
}

static bool needs_explaining(const struct gpuio_row *route)
{
	return route->path == GPUIO_ACCT_PATH_FALLBACK ||
	       (route->path == GPUIO_ACCT_PATH_FASTPATH && route->counters.errors);
}

/* Aligning I/O changes nothing while something else stands in the way. */
static bool yields_to(int reason, const struct obstacle *obstacle)
{
	return (reason == GPUIO_ACCT_REASON_UNDETERMINED || is_unaligned(reason)) &&
	       obstacle->basis != POSSIBLE;
}

static uint64_t take(uint64_t *from, uint64_t amount)
{
	amount = amount < *from ? amount : *from;
	*from -= amount;
	return amount;
}

/* Files are read after the totals, and a thread has only a part of what its files saw. */
static struct gpuio_counters take_share(struct hearing *hearing, const struct gpuio_row *route)
{
	struct gpuio_row *left = rows_find(hearing->unexplained, route);
	struct gpuio_counters share = { };

	if (left) {
		share.ops = take(&left->counters.ops, route->counters.ops);
		share.errors = take(&left->counters.errors, route->counters.errors);
		share.bytes = take(&left->counters.bytes, route->counters.bytes);
	}
	return share;
}

static void hear_route(struct hearing *hearing, const struct surroundings *job, struct file *file,
		       const struct gpuio_row *route)
{
	struct obstacle *obstacles = NULL;
	struct gpuio_row row = *route;
	bool fallback = row.path == GPUIO_ACCT_PATH_FALLBACK;

	if (needs_explaining(route))
		obstacles = examine(hearing, job, file, route);
	if (fallback && obstacles && yields_to(row.reason, obstacles))
		row.reason = obstacles->reason;
	rows_add(&file->routes, &row);
	if (fallback) {
		row.counters = take_share(hearing, route);
		rows_add(&hearing->inquiry->routes, &row);
	}
	if (counters_are_idle(&row.counters))
		obstacles_free(obstacles);
	else
		blame(hearing->inquiry, topic_of_reason(row.reason), obstacles, &row.counters);
}

static void hear_refusal(struct hearing *hearing, const struct surroundings *job,
			 const struct file *file, const struct gpuio_row *row)
{
	const struct gpuio_setup *setup = file->record->setup;
	struct refusal *refusal = must(malloc(sizeof(*refusal)));
	struct gpuio_counters amount = { .errors = row->counters.errors };

	*refusal = (struct refusal){
		.topic = { GPUIO_NONE, row->event, row->error },
		.file = file,
		.row = row,
		.meaning = library_code_text(setup ? setup->api : GPUIO_ACCT_API_CUFILE,
					     row->error),
	};
	refusal->cause = blame(hearing->inquiry, refusal->topic, examine(hearing, job, file, row),
			       &amount);
	*hearing->last_refusal = refusal;
	hearing->last_refusal = &refusal->next;
}

/* What no file accounts for. */
static void hear_remainder(struct hearing *hearing, const struct surroundings *job)
{
	struct gpuio_filter filter = report_filter(hearing->report, GPUIO_ANY, GPUIO_ANY);
	struct inquiry *inquiry = hearing->inquiry;
	bool errors_explained = cause_of(inquiry->causes, topic_of_reason(GPUIO_NONE));

	for (struct gpuio_row *row = hearing->unexplained; row; row = row->next) {
		struct obstacle *obstacles = NULL;

		if (counters_are_idle(&row->counters))
			continue;
		if (gpuio_match(row, &filter) && needs_explaining(row) &&
		    (row->reason != GPUIO_NONE || !errors_explained))
			obstacles = examine(hearing, job, NULL, row);
		if (job && obstacles && yields_to(row->reason, obstacles))
			row->reason = obstacles->reason;
		blame(inquiry, topic_of_reason(row->reason), obstacles, &row->counters);
		rows_add(&inquiry->routes, row);
	}
}

static bool decided_more(const struct cause *a, const struct cause *b)
{
	return counters_outrank(&a->decided, &b->decided);
}

static void rank_causes(struct inquiry *inquiry)
{
	struct cause *causes = inquiry->causes;

	inquiry->causes = NULL;
	while (causes) {
		struct cause *cause = causes, **link = &inquiry->causes;

		causes = cause->next;
		while (*link && !decided_more(cause, *link))
			link = &(*link)->next;
		cause->next = *link;
		*link = cause;
	}
}

static bool was_refused(const struct file *file)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.event = GPUIO_ACCT_EVENT_HANDLE_REGISTER;
	return gpuio_sum(file->record->events, &filter).errors;
}

static void drop_other_gpus(struct gpuio_row *rows, struct gpu_set gpus)
{
	for (; rows; rows = rows->next)
		if (!gpu_set_has(gpus, rows->gpu))
			rows->counters = (struct gpuio_counters){ };
}

/* The module puts any fallback before all bypass, but to a job both are as slow. */
static void rank_files(struct inquiry *inquiry, const struct report *report)
{
	uint64_t *weights = must(calloc(inquiry->file_count + 1, sizeof(*weights)));

	for (size_t i = 0; i < inquiry->file_count && !file_is_rest(&inquiry->files[i]); i++) {
		struct file file = inquiry->files[i], unheard = file;
		uint64_t weight;
		size_t at = i;

		unheard.routes = file.record->routes;
		weight = was_refused(&file) ? UINT64_MAX : file_slow_bytes(report, &unheard);
		for (; at && weights[at - 1] < weight; at--) {
			inquiry->files[at] = inquiry->files[at - 1];
			weights[at] = weights[at - 1];
		}
		inquiry->files[at] = file;
		weights[at] = weight;
	}
	free(weights);
}

void inquiry_conclude(struct inquiry *inquiry, struct report *report, struct jobs *jobs,
		      gpu_address_t address, const void *arg)
{
	struct gpuio_filter filter = report_filter(report, GPUIO_ANY, GPUIO_ANY);
	struct hearing hearing = { inquiry, report, NULL, address, arg, &inquiry->refusals };
	const struct surroundings *job = NULL;

	hearing.unexplained = rows_group(report->rows.routes, (struct gpuio_filter)GPUIO_FILTER_ANY,
					 BY_ALL);
	for (size_t i = 0; i < inquiry->file_count; i++) {
		drop_other_gpus(inquiry->files[i].record->routes, report->gpus);
		drop_other_gpus(inquiry->files[i].record->bypass, report->gpus);
		drop_other_gpus(inquiry->files[i].bypass_stats, report->gpus);
	}
	rank_files(inquiry, report);
	for (struct file *file = inquiry->files; file < inquiry->files + inquiry->file_count;
	     file++) {
		struct report part = report_of_file(report, file);

		part.rows.stats = file->record->routes;
		if (file->record->setup && report_has_trouble(&part))
			job = jobs_examine(jobs, file->record, true);
		for (const struct gpuio_row *row = file->record->routes; row; row = row->next)
			if (gpuio_match(row, &filter) && !counters_are_idle(&row->counters))
				hear_route(&hearing, job, file, row);
		for (const struct gpuio_row *row = file->record->events; row; row = row->next)
			if (row->counters.errors)
				hear_refusal(&hearing, job, file, row);
		if (!file_is_rest(file) && !report_is_idle(&part))
			report->made_good += report_refusals(&part);
	}
	hear_remainder(&hearing, report->scope == GPUIO_WATCH || report->record->members > 1 ?
				 NULL : job);
	rows_free(hearing.unexplained);

	rank_causes(inquiry);
	report->rows.routes = inquiry->routes;
	report->inquiry = inquiry;
}

void inquiry_clear(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->file_count; i++) {
		gpuio_record_free(inquiry->files[i].record);
		rows_free(inquiry->files[i].routes);
		rows_free(inquiry->files[i].bypass_stats);
	}
	free(inquiry->files);
	rows_free(inquiry->routes);
	for (struct cause *next, *cause = inquiry->causes; cause; cause = next) {
		next = cause->next;
		obstacles_free(cause->obstacle);
		free(cause);
	}
	for (struct refusal *next, *refusal = inquiry->refusals; refusal; refusal = next) {
		next = refusal->next;
		free(refusal);
	}
	*inquiry = (struct inquiry){ };
}

struct report report_of_file(const struct report *report, const struct file *file)
{
	return (struct report){
		.scope = GPUIO_FILE,
		.record = report->record,
		.rows = {
			file->routes, file->routes, file->record->events, file->record->bypass,
			file->bypass_stats
		},
		.gpu = report->gpu,
		.saved = report->saved,
	};
}

const char *file_name(const struct file *file)
{
	return file_is_rest(file) ? REST_OF_FILES : file->record->file->path ?: "(hidden)";
}

uint64_t file_slow_bytes(const struct report *report, const struct file *file)
{
	struct report part = report_of_file(report, file);

	return report_sum(&part, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY).bytes +
	       report_sum(&part, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).bytes;
}

size_t report_slowest_files(const struct report *report, const struct file *found[WORST_FILES])
{
	const struct inquiry *inquiry = report->inquiry;
	size_t count = 0;

	for (size_t i = 0; inquiry && i < inquiry->file_count; i++) {
		const struct file *file = &inquiry->files[i];
		uint64_t bytes = file_slow_bytes(report, file);
		size_t at = count;

		if (!bytes || file_is_rest(file))
			continue;
		for (; at && file_slow_bytes(report, found[at - 1]) < bytes; at--)
			if (at < WORST_FILES)
				found[at] = found[at - 1];
		if (at < WORST_FILES)
			found[at] = file;
		count += count < WORST_FILES;
	}
	return count;
}

bool report_has_trouble(const struct report *report)
{
	struct gpuio_counters slow = report_sum(report, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY);

	return !counters_are_idle(&slow) || report_sum_all(report).errors ||
	       report_refusals(report) || report_failures(report, GPUIO_ACCT_EVENT_BUF_REGISTER);
}

bool file_is_listed(const struct report *report, const struct file *file, bool all)
{
	struct report part = report_of_file(report, file);
	struct gpuio_counters sum = report_sum_all(&part);

	if (!all)
		return !file_is_rest(file) &&
		       (report_has_trouble(&part) ||
			(file_slow_bytes(report, file) &&
			 share_has_much_bypass(report_share(report))));
	/* The rest also holds the refusals that concern no file. */
	return !counters_are_idle(&sum) || was_refused(file) ||
	       (!file_is_rest(file) && report->gpu == GPUIO_ANY);
}

const char *report_refused_file(const struct report *report)
{
	for (const struct refusal *refusal = report->inquiry ? report->inquiry->refusals : NULL;
	     refusal; refusal = refusal->next)
		if (refusal->topic.event == GPUIO_ACCT_EVENT_HANDLE_REGISTER &&
		    !refusal->file->routes && refusal->file->record->file->path)
			return refusal->file->record->file->path;
	return NULL;
}

char *report_mount_point(const struct report *report, const struct gpuio_row *route,
			 char point[PATH_MAX])
{
	const struct inquiry *inquiry = report->inquiry;

	*point = '\0';
	if (!route->device)
		return point;
	if (report->saved) {
		snprintf(point, PATH_MAX, "%s",
			 saved_place(report->saved, route->device, GPUIO_ANY)->mount);
		return point;
	}
	for (size_t i = 0; inquiry && i < inquiry->file_count; i++) {
		const struct gpuio_file *file = inquiry->files[i].record->file;

		if (file->device != route->device || !file->mount)
			continue;
		snprintf(point, PATH_MAX, "%s", *file->filesystem ? file->mount : "");
		return point;
	}
	gpuio_find_mount(route->device, "", point, NULL);
	return point;
}
