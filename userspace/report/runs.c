// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <json-c/linkhash.h>
#include <stdlib.h>

#include "judge.h"
#include "runs.h"
#include "sum.h"
#include "verdict.h"

#define MAX_OPEN	4096
/* jq 1.6 rounds the times of a machine that has run for more than 104 days. */
#define ROUNDING_NS	1000

char *report_subject(struct json_object *report)
{
	bool cgroup = has_text(report, "scope", "cgroup");

	return formatted("%s\n%s\n%s\n%s\n%s\n%s\n%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
			 get_text(report, "host"), get_text(report, "load_id"),
			 get_text(report, "scope"), get_text(member(report, "gpu"), "name"),
			 json_object_to_json_string(member(report, "only_gpus")),
			 get_text(member(report, "storage"), "device"), get_number(report, "pid"),
			 get_number(report, "tid"), get_number(report, "start_time_ns"),
			 cgroup ? get_number(report, "cgroup_id") : 0);
}

static void forget_subject(struct lh_entry *entry)
{
	free(lh_entry_k(entry));
}

static void enqueue(struct runs *runs, struct run *run)
{
	*(runs->ended ? &runs->last->next : &runs->ended) = run;
	runs->last = run;
}

static void end_log(struct runs *runs, struct lh_entry *entry)
{
	struct run *run = lh_entry_v(entry);
	const struct report *sum = report_of(run->report);

	if (run->intervals > 1)
		report_conclude_sum(run->report);
	report_judge(sum);
	if (member(run->report, "verdict"))
		put_verdict(sum, report_requirement(sum));
	lh_table_delete_entry(runs->open, entry);
	enqueue(runs, run);
}

static struct run *begin(struct runs *runs)
{
	struct run *run = must(calloc(1, sizeof(*run)));

	run->number = runs->count++;
	return run;
}

static struct run *add_totals(struct runs *runs, struct lh_entry *log, struct json_object *report)
{
	struct run *run;

	if (log && !report_is_exit_record(report_of(report))) {
		run = lh_entry_v(log);
		lh_table_delete_entry(runs->open, log);
		json_object_put(run->report);
	} else {
		run = begin(runs);
	}
	run->report = json_object_get(report);
	enqueue(runs, run);
	return run;
}

static struct run *add_interval(struct runs *runs, struct lh_entry *log, const char *subject,
				struct json_object *report)
{
	struct run *run = log ? lh_entry_v(log) : NULL;
	__int128_t pause = 0;

	if (run)
		pause = (__int128_t)get_number(report, "time_ns") -
			get_number(report, "interval_ns") - get_number(run->report, "time_ns");
	if (run && (pause < -ROUNDING_NS ||
		    get_number(report, "level") != get_number(run->report, "level"))) {
		end_log(runs, log);
		run = NULL;
		pause = 0;
	}
	if (!run) {
		if (lh_table_length(runs->open) == MAX_OPEN)
			return NULL;
		run = begin(runs);
		run->report = json_object_new_object();
		lh_table_insert(runs->open, must(strdup(subject)), run);
	}
	run->intervals++;
	run->missing += pause > ROUNDING_NS ? pause : 0;
	return report_add(run->report, report) ? run : NULL;
}

const struct run *runs_add(struct runs *runs, struct json_object *report, size_t line)
{
	char *subject = report_subject(report);
	struct lh_entry *log;
	struct run *run;

	runs->open = runs->open ?: must(lh_kchar_table_new(16, forget_subject));
	log = lh_table_lookup_entry(runs->open, subject);
	run = get_number(report, "interval_ns") ? add_interval(runs, log, subject, report) :
						  add_totals(runs, log, report);
	free(subject);
	if (run)
		run->line = line;
	return run;
}

void runs_end(struct runs *runs)
{
	while (runs->open && runs->open->head)
		end_log(runs, runs->open->head);
}

struct run *runs_take(struct runs *runs)
{
	struct run *run = runs->ended;

	if (run)
		runs->ended = run->next;
	return run;
}

void run_free(struct run *run)
{
	if (run)
		json_object_put(run->report);
	free(run);
}

void runs_free(struct runs *runs)
{
	runs_end(runs);
	while (runs->ended)
		run_free(runs_take(runs));
	if (runs->open)
		lh_table_free(runs->open);
}
