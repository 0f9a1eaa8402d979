// SPDX-License-Identifier: MIT
#include "gaps.h"

const char *const extent_names[] = { "complete", "partial", "none", NULL };

static uint64_t get_limit(struct json_object *json, const char *key)
{
	return member(json, key) ? get_number(json, key) : NO_LIMIT;
}

struct coverage coverage_of(struct json_object *json)
{
	if (has_text(json, "state", "complete"))
		return (struct coverage){ COMPLETE, "", get_number(json, "since_ns") };
	return (struct coverage){
		.state = has_text(json, "state", "partial") ? PARTIAL : NOT_MEASURED,
		.cause = get_text(json, "cause"),
		.since = get_number(json, "since_ns"),
		.until = get_limit(json, "until_ns"),
		.missed = get_limit(json, "missed_bytes_max"),
	};
}

struct coverage report_coverage(const struct report *report, const char *path)
{
	if (!strcmp(path, "unclassified"))
		path = "fallback";
	else if (!strcmp(path, "batch"))
		path = "call";
	return coverage_of(member(inherited(report, "coverage"), path));
}

bool report_bars_probes(const struct report *report)
{
	return is_one_of(report_coverage(report, "call").cause,
			 KEYS("source-off", "source-failed", "opted-out", "debugged"));
}
