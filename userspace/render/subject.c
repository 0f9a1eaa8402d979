// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "common/layout.h"
#include "common/tool.h"
#include "names.h"
#include "report/words.h"
#include "subject.h"

/* From @start until the report's end or, without one, until it was read. */
static struct text age_of(const struct report *report, uint64_t start)
{
	uint64_t end = get_number(report->json, "end_time_ns") ?:
		       json_object_get_uint64(inherited(report, "time_ns"));

	return human_time(end > start ? end - start : 0);
}

static struct text life_text(const struct report *report)
{
	struct json_object *task = report->json;
	struct text age = age_of(report, get_number(task, "start_time_ns"));

	if (!member(task, "end_time_ns"))
		return text_of("running for %s", age.s);
	if (member(task, "signal"))
		return text_of("killed by signal %" PRIu64 " after %s", get_number(task, "signal"),
			       age.s);
	if (member(task, "exit_code"))
		return text_of("exited with %" PRIu64 " after %s", get_number(task, "exit_code"),
			       age.s);
	return text_of("ended after %s", age.s);
}

void text_belonging(struct json_object *json, const char *margin)
{
	struct json_object *job = member(json, "job"), *pod = member(json, "pod");
	struct json_object *container = member(json, "container");

	if (job)
		fprintf(out, "%sSlurm job %s%s%s%s%s%s%s\n", margin, get_text(job, "id"),
			member(job, "step") ? "." : "", get_text(job, "step"),
			member(job, "user") ? " of " : "", get_text(job, "user"),
			member(job, "node") ? " on " : "", get_text(job, "node"));
	if (member(pod, "name"))
		fprintf(out, "%sPod %s/%s\n", margin, get_text(pod, "namespace"),
			get_text(pod, "name"));
	else if (pod)
		fprintf(out, "%sPod %s\n", margin, get_text(pod, "uid"));
	if (member(container, "name"))
		fprintf(out, "%sContainer %s (%s)\n", margin, get_text(container, "name"),
			container_id(container).s);
	else if (container)
		fprintf(out, "%sContainer %s\n", margin, container_id(container).s);
}

static void print_path(const char *before, const char *path, const char *after)
{
	char *copy = must(strdup(path));

	paragraph(out, 2, "%s %s%s", before, unbroken(copy), after);
	free(copy);
}

static void print_cgroup(const struct report *report)
{
	struct json_object *json = report->json;
	struct text start = time_of_day(report, get_number(json, "start_time_ns"));
	struct text end = time_of_day(report, get_number(json, "end_time_ns"));
	bool ended = member(json, "end_time_ns");

	if (!member(json, "named_by"))
		print_path("Cgroup", get_text(json, "cgroup"),
			   text_of(" and all below it%s%s", ended ? ", removed at " : "",
				   ended ? end.s : "").s);
	text_belonging(json, "");
	if (member(json, "named_by"))
		fprintf(out, "Counted from %s to %s\n", start.s, ended ? end.s : "now");
}

static void print_task(const struct report *report)
{
	struct json_object *json = report->json;
	struct text task = text_of("%" PRIu64 " (%s)", get_number(json, "pid"),
				   get_text(json, "comm"));
	struct text user = member(json, "user") ? text_of("%s", get_text(json, "user")) :
			   text_of("user %" PRIu64, get_number(json, "uid"));

	if (has_text(json, "scope", "thread"))
		paragraph(out, 2, "Thread %" PRIu64 " (%s) of process %" PRIu64 ", %s",
			  get_number(json, "tid"), get_text(json, "comm"), get_number(json, "pid"),
			  life_text(report).s);
	else if (has_text(json, "scope", "block"))
		paragraph(out, 2, "A block of %s in process %s",
			  age_of(report, get_number(json, "start_time_ns")).s, task.s);
	else
		paragraph(out, 2, "Process %s of %s, %s", task.s, user.s, life_text(report).s);
	if (get_flag(json, "children"))
		fputs("With its descendants, but not those that had ended\n", out);
}

static void print_command(const struct report *report)
{
	struct json_object *json = report->json;

	paragraph(out, 2, "Command %s (process %" PRIu64 ") and its descendants, %s",
		  text_in(entry_at(member(json, "command"), 0)), get_number(json, "pid"),
		  life_text(report).s);
	if (get_number(json, "running"))
		fprintf(out, "Processes that still run: %" PRIu64 "\n",
			get_number(json, "running"));
	if (member(json, "ran_elsewhere"))
		fprintf(out, "%s\n", explain_dispatcher(get_text(json, "ran_elsewhere"))->remedy);
}

static void print_job(struct json_object *json)
{
	struct json_object *nodes = member(json, "time_by_node");
	uint64_t reports = 0;

	for_each(node, nodes)
		reports += get_number(node, "reports");
	paragraph(out, 2, "The sum of %" PRIu64 " report%s from %zu node%s%s%s", reports,
		  plural(reports), length_of(nodes), plural(length_of(nodes)),
		  length_of(nodes) > 1 ? "; the slowest is " : "",
		  length_of(nodes) > 1 ? get_text(json, "slowest_node") : "");
}

void text_subject(const struct report *report)
{
	struct json_object *json = report->json;
	const char *scope = get_text(json, "scope");

	if (is_one_of(scope, KEYS("system", "gpu")))
		fprintf(out, "All processes, in the %s since the module was loaded\n",
			age_of(report, get_number(json, "load_time_ns") ?:
				       get_number(json, "start_time_ns")).s);
	else if (!strcmp(scope, "cgroup"))
		print_cgroup(report);
	else if (!strcmp(scope, "command"))
		print_command(report);
	else if (!strcmp(scope, "job"))
		print_job(json);
	else
		print_task(report);
	if (strcmp(scope, "cgroup"))
		text_belonging(json, "");
	for_each(gpu, member(json, "only_gpus"))
		paragraph(out, 2, "On %s", gpu_in_full(gpu).s);
	if (member(json, "gpu"))
		paragraph(out, 2, "On %s", gpu_in_full(member(json, "gpu")).s);
	if (member(json, "storage"))
		print_path("On the storage of", get_text(member(json, "storage"), "path"), "");
}

void text_origin(const struct report *report)
{
	int offset = json_object_get_int(member(report->json, "utc_offset_s"));
	time_t seconds = (time_t)(get_number(report->json, "unix_time_ms") / 1000) + offset;
	const char *host = get_text(report->json, "host");
	int minutes = abs(offset) / 60;
	struct text zone = text_of("%c%02d%02d", offset < 0 ? '-' : '+', minutes / 60,
				   minutes % 60);
	struct text date;

	strftime(date.s, sizeof(date.s), "%F %T", gmtime(&seconds));
	paragraph(out, 4, "Saved %s%s%sat %s %s", *host ? "on " : "", host, *host ? " " : "",
		  date.s, minutes ? zone.s : "UTC");
}
