// SPDX-License-Identifier: MIT
#include "figures.h"
#include "upgrade.h"

/* Version 0.2.0 kept it with the figures, apart for reads from the page cache. */
static void move_bypass_coverage(struct json_object *coverage, struct json_object *bypass)
{
	struct json_object *from_storage = member(bypass, "coverage");
	struct json_object *json = put_object(coverage, "bypass");
	const char *cause = NULL;

	if (!bypass)
		cause = "source-off";
	else if (from_storage && !has_text(from_storage, "state", "complete"))
		cause = "late-start";
	else if (!has_text(member(bypass, "cache_coverage"), "state", "complete"))
		cause = "cache-uncounted";
	put_words(json, "state", !bypass ? "none" : cause ? "partial" : "complete");
	put_number(json, "since_ns", get_number(from_storage, "since_ns"));
	if (cause)
		put_words(json, "cause", cause);
}

static void upgrade_usage(const struct report *part)
{
	struct json_object *json = part->json, *coverage = member(json, "coverage");

	if (coverage && !member(coverage, "bypass") &&
	    json_object_object_get_ex(json, "bypass", NULL))
		move_bypass_coverage(coverage, member(json, "bypass"));
	/* Up to 0.2.0, the fallback was seen through the calls. */
	if (coverage && !member(coverage, "call"))
		json_object_object_add(coverage, "call",
				       json_object_get(member(coverage, "fallback")));
	if (!json_object_object_get_ex(json, "latency_p99_ns", NULL))
		put_known(json, "latency_p99_ns", report_p99_of_histograms(part));
}

/* The first release had routes only by GPU. */
static void gather_routes(struct json_object *json)
{
	for_each(gpu, member(json, "gpus"))
		for_each(route, member(gpu, "routes"))
			json_object_array_add(member(json, "routes") ?: put_array(json, "routes"),
					      json_object_get(route));
}

static void count_refusals(struct json_object *json)
{
	struct json_object *events = member(json, "events"), *refused = put_object(json, "refused");

	put_number(refused, "starts", get_number(member(events, "driver-open"), "errors"));
	put_number(refused, "files", get_number(member(events, "handle-register"), "errors"));
	put_number(refused, "made_good", 0);
}

void report_upgrade(const struct report *report)
{
	upgrade_usage(report);
	if (!member(report->json, "routes"))
		gather_routes(report->json);
	if (!member(report->json, "refused"))
		count_refusals(report->json);
	for_each(gpu, report_gpus(report))
		upgrade_usage(part_of(report, gpu));
	if (!report->whole)
		for_each(task, report_members(report))
			report_upgrade(part_of(report, task));
}
