// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/tool.h"
#include "inquiry.h"

/**
 * struct hearing - An inquiry under way
 * @inquiry: its results
 * @tally: its subject
 * @unexplained: the report's routes, less what files have accounted for
 * @address: names GPUs
 * @arg: for @address
 * @last_refusal: the end of that list
 */
struct hearing {
	struct inquiry *inquiry;
	const struct tally *tally;
	struct gpuio_row *unexplained;
	gpu_address_t address;
	const void *arg;
	struct refusal **last_refusal;
};

static bool same_topic(struct topic a, struct topic b)
{
	return a.reason == b.reason && a.event == b.event && a.code == b.code;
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
	return route->path == GPUIO_ACCT_PATH_FALLBACK || route->counters.errors;
}

/* A file has a failed call only if no transfer failed in it. Totals have both. */
static bool repeats_a_transfer(const struct gpuio_row *routes, const struct gpuio_row *route)
{
	if (route->path != GPUIO_ACCT_PATH_CALL && route->path != GPUIO_ACCT_PATH_BATCH)
		return false;
	while (routes && (routes->path >= LIBRARY_PATHS || !routes->counters.errors))
		routes = routes->next;
	return routes;
}

/* A route on which nothing succeeded has its errors explained, and not its path. */
static struct topic topic_of(const struct gpuio_row *route)
{
	return topic_of_reason(route->counters.ops || route->counters.bytes ? route->reason :
									      GPUIO_NONE);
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

/* Returns @route with the reason that was found for it. */
static struct gpuio_row hear_route(struct hearing *hearing, const struct surroundings *job,
				   const struct file *file, const struct gpuio_row *route)
{
	struct obstacle *obstacles = NULL;
	struct gpuio_row judged = *route, counted;

	if (needs_explaining(route))
		obstacles = examine(hearing, job, file, route);
	if (route->path == GPUIO_ACCT_PATH_FALLBACK)
		judged.reason = judged_reason(route, obstacles);
	counted = judged;
	if (file && route->path == GPUIO_ACCT_PATH_FALLBACK) {
		counted.counters = take_share(hearing, route);
		rows_add(&hearing->inquiry->routes, &counted);
	}
	if (counters_are_idle(&counted.counters))
		obstacles_free(obstacles);
	else
		blame(hearing->inquiry, topic_of(&counted), obstacles, &counted.counters);
	return judged;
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

static void hear_file(struct hearing *hearing, const struct surroundings *job, struct file *file)
{
	struct gpuio_filter filter = tally_filter(hearing->tally, GPUIO_ANY, GPUIO_ANY);
	struct gpuio_row *routes = NULL;
	struct tally part;

	for (const struct gpuio_row *row = file->rows.routes; row; row = row->next) {
		if (gpuio_match(row, &filter)) {
			struct gpuio_row judged = hear_route(hearing, job, file, row);

			rows_add(&routes, &judged);
		}
	}
	rows_free(file->rows.routes);
	file->rows.routes = routes;
	for (const struct gpuio_row *row = file->rows.bypass; row; row = row->next)
		if (row->counters.errors && gpuio_match(row, &filter))
			hear_route(hearing, job, file, row);
	for (const struct gpuio_row *row = file->rows.events; row; row = row->next)
		if (row->counters.errors)
			hear_refusal(hearing, job, file, row);
	part = tally_of_file(hearing->tally, file);
	if (!file_is_rest(file) && !tally_is_idle(&part))
		hearing->inquiry->made_good += tally_refusals(&part);
}

/* What no file accounts for. */
static void hear_remainder(struct hearing *hearing, const struct surroundings *job)
{
	struct gpuio_filter filter = tally_filter(hearing->tally, GPUIO_ANY, GPUIO_ANY);
	struct inquiry *inquiry = hearing->inquiry;
	bool errors_explained = cause_of(inquiry->causes, topic_of_reason(GPUIO_NONE));

	for (const struct gpuio_row *row = hearing->unexplained; row; row = row->next) {
		struct gpuio_row judged = *row;

		if (!counters_are_idle(&row->counters) && gpuio_match(row, &filter) &&
		    (row->path == GPUIO_ACCT_PATH_FALLBACK || !errors_explained) &&
		    !repeats_a_transfer(hearing->unexplained, row))
			judged = hear_route(hearing, job, NULL, row);
		rows_add(&inquiry->routes, &judged);
	}
	for (const struct gpuio_row *row = hearing->tally->rows.bypass; row; row = row->next)
		if (row->counters.errors && gpuio_match(row, &filter) && !errors_explained)
			hear_route(hearing, job, NULL, row);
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

/* What one program's surroundings explain holds for the whole only if that is the whole. */
static bool is_one_program(const struct tally *tally)
{
	return (tally->scope == GPUIO_PROCESS || tally->scope == GPUIO_THREAD) &&
	       tally->record->members <= 1;
}

void inquiry_conclude(struct inquiry *inquiry, struct tally *tally, struct programs *programs,
		      gpu_address_t address, const void *arg)
{
	struct hearing hearing = { inquiry, tally, NULL, address, arg, &inquiry->refusals };
	struct gpuio_filter any = GPUIO_FILTER_ANY;
	const struct surroundings *job = NULL;

	hearing.unexplained = rows_group(tally->rows.routes, any, BY_ALL);
	files_rank(&inquiry->files, tally);
	for_each_file(file, &inquiry->files) {
		struct tally part = tally_of_file(tally, file);

		if (file->record->setup &&
		    (tally_has_trouble(&part) || gpuio_sum(file->rows.events, &any).errors))
			job = programs_examine(programs, file->record, true);
		hear_file(&hearing, job, file);
	}
	hear_remainder(&hearing, is_one_program(tally) ? job : NULL);
	rows_free(hearing.unexplained);

	rank_causes(inquiry);
	tally->rows.routes = inquiry->routes;
}

void inquiry_clear(struct inquiry *inquiry)
{
	files_free(&inquiry->files);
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
