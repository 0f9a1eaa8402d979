// SPDX-License-Identifier: MIT
#include "advice.h"
#include "failures.h"
#include "headline.h"
#include "judge.h"
#include "share.h"
#include "timing.h"
#include "words.h"

static void put_fraction(struct json_object *json, const char *key, struct share share, bool known)
{
	if (known && share.total)
		put_percent(json, key, share_millionths(share));
	else
		put_null(json, key);
}

static void put_shares(const struct report *report, struct share share)
{
	struct json_object *json = report->json;

	put_flag(json, "share_is_exact", share_is_exact(share) && !member(json, "ran_elsewhere") &&
		 !member(json, "children_bytes") &&
		 !has_text(member(json, "needs_probes"), "for", "rdma"));
	put_fraction(json, "share_percent", share,
		     !share.unknown && (member(json, "bypass") || report_predates_bypass(report)));
	share.total -= share.bypass;
	put_fraction(json, "fastpath_percent", share, !share.unknown);
}

static void remedy_gaps(struct json_object *coverage)
{
	if (!coverage)
		return;
	json_object_object_foreach(coverage, path, gap)
		if (member(gap, "cause") && !member(gap, "remedy"))
			put_words(gap, "remedy",
				  explain_cause(get_text(gap, "cause"), path)->remedy);
}

/* The largest route comes first. */
static const char *main_error(const struct report *report, const char *reason)
{
	for_each(route, strcmp(reason, "refused") ? NULL : inherited(report, "routes"))
		if (has_text(route, "reason", reason))
			return get_text(route, "errno");
	return "";
}

static void remedy_reasons(const struct report *report)
{
	for_each(reason, member(report->json, "reasons")) {
		const char *name = get_text(reason, "reason");

		if (!member(reason, "remedy"))
			put_words(reason, "remedy",
				  explain_reason(name, main_error(report, name))->remedy);
	}
}

static void judge_part(const struct report *part, struct share share)
{
	put_shares(part, share);
	remedy_gaps(member(part->json, "coverage"));
	remedy_reasons(part);
}

void report_judge(const struct report *report)
{
	struct timing timing = report_timing(report);
	struct share share = report_share(report);
	struct json_object *json = report->json;

	judge_part(report, share);
	remedy_gaps(member(json, "coverage_now"));
	put_number(json, "failed_ops", report_failures(report).count);
	put_words(json, "headline", headline_of(report, share).s);
	put_timing(report, &timing, share);
	put_advice(report, &timing);
	for (const char *const *key = KEYS("gpus", "gpu_totals", "worst_files", "files"); *key;
	     key++)
		for_each(part, member(json, *key))
			judge_part(part_of(report, part), report_share(part_of(report, part)));
	if (!report->whole)
		for_each(task, report_members(report))
			report_judge(part_of(report, task));
}
