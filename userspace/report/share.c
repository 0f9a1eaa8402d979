// SPDX-License-Identifier: MIT
#include "share.h"

/* Saved runs may have overlap, which blurs ops but leaves every byte on its path. */
static uint64_t missed_bytes(struct coverage coverage, struct json_object *unplaced,
			     const char *path)
{
	uint64_t missed = has_cause(coverage, "overlap") ? 0 : coverage.missed;

	for_each(route, unplaced)
		if (has_text(route, "path", path) ||
		    (has_text(route, "path", "cache") && !strcmp(path, "bypass")))
			missed = add_limits(missed, get_number(route, "bytes"));
	return missed;
}

static void find_gaps(const struct report *report, struct share *share)
{
	struct json_object *unplaced = member(member(report->json, "storage"), "unplaced");
	struct json_object *coverage = inherited(report, "coverage");
	struct coverage fastpath = coverage_of(member(coverage, "fastpath"));
	struct coverage fallback = coverage_of(member(coverage, "fallback"));
	struct coverage bypass = coverage_of(member(coverage, "bypass"));
	bool slow_late = has_cause(fallback, "late-start");
	bool past_late = has_cause(bypass, "late-start");
	uint64_t slow = missed_bytes(fallback, unplaced, "fallback");
	uint64_t past = missed_bytes(bypass, unplaced, "bypass");

	if (past && report_predates_bypass(report))
		past = 0;
	share->unknown = fastpath.state == NOT_MEASURED || fallback.state == NOT_MEASURED;
	share->may_be_higher |= missed_bytes(fastpath, unplaced, "fastpath");
	share->may_hide_fallback |= slow;
	share->came_before = slow >= past ? slow_late : past_late;
	/* What came before a late start was one or the other, and both limits are on all of it. */
	if (slow_late && past_late)
		share->unseen = slow > past ? slow : past;
	else
		share->unseen = add_limits(slow, past);
}

struct share report_share(const struct report *report)
{
	uint64_t unclassified = report_bytes(report, "unclassified");
	struct share share = {
		.fast = report_bytes(report, "fastpath"),
		.fallback = report_bytes(report, "fallback"),
		.bypass = report_bytes(report, "bypass"),
		.may_be_higher = unclassified,
		.may_hide_fallback = unclassified,
	};

	share.total = share.fast + share.fallback + unclassified + share.bypass;
	find_gaps(report, &share);
	return share;
}

void put_percent(struct json_object *json, const char *key, uint32_t millionths)
{
	double percent = millionths / 1e4;
	/* Not by %g, since the program that we are part of may have set a locale. */
	struct text digits = text_of("%u.%04u", millionths / 10000, millionths % 10000);
	char *end = strchr(digits.s, '\0');

	while (*--end == '0')
		*end = '\0';
	if (*end == '.')
		*end = '\0';
	json_object_object_add(json, key, json_object_new_double_s(percent, digits.s));
}
