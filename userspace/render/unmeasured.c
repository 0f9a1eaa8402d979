// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "common/layout.h"
#include "common/tool.h"
#include "names.h"
#include "report/figures.h"
#include "report/gaps.h"
#include "report/words.h"
#include "unmeasured.h"

const char *const covered_paths[] = { "fastpath", "fallback", "bypass", "call" };

static struct text extent_text(const struct report *report, struct coverage gap)
{
	struct text since = time_of_day(report, gap.since);

	if (gap.state == NOT_MEASURED)
		return text_of("not measured");
	if (is_one_of(gap.cause, KEYS("unknown-gpu", "cache-uncounted")))
		return text_of("partly measured");
	if (gap.until == NO_LIMIT)
		return text_of("partly measured (since %s)", since.s);
	if (gap.until <= gap.since)
		return text_of("partly measured (at %s)", since.s);
	return text_of("partly measured (within %s from %s)", human_time(gap.until - gap.since).s,
		       since.s);
}

static const char *name_of(int path)
{
	return path < COVERED_PATHS ? covered_paths[path] : "count of library calls";
}

/* @gaps are by covered_paths[], and are used up. Returns whether any had a cause. */
static bool print_gaps(const struct report *report, struct coverage *gaps, int count)
{
	bool any = false;

	for (int i = 0; i < count; i++) {
		const struct explanation *cause = explain_cause(gaps[i].cause, covered_paths[i]);
		struct text subject = text_of("The %s", name_of(i));
		const char *verb = "is";

		if (!*gaps[i].cause)
			continue;
		for (int other = i + 1; other < count; other++) {
			if (gaps[other].state != gaps[i].state ||
			    gaps[other].missed != gaps[i].missed ||
			    !has_cause(gaps[other], gaps[i].cause))
				continue;
			subject = text_of("%s and the %s", subject.s, name_of(other));
			verb = "are";
			gaps[other].cause = "";
		}
		fputc('\n', out);
		paragraph(out, 2, "%s %s %s: %s.", subject.s, verb, extent_text(report, gaps[i]).s,
			  cause->meaning);
		if (gaps[i].missed != NO_LIMIT)
			fprintf(out, "  At most %s can have been missed.\n",
				human_bytes(gaps[i].missed).s);
		fprintf(out, "  %s\n", cause->remedy);
		any = true;
	}
	return any;
}

/* Calls are counted only on request, so their absence is news only where no I/O is explained. */
static bool lacks_calls(const struct report *report)
{
	struct coverage calls = report_coverage(report, "call");

	return (calls.state == PARTIAL || has_cause(calls, "debugged") ||
		(report_bars_probes(report) && report_is_idle(report))) &&
	       !has_cause(calls, report_coverage(report, "fallback").cause);
}

static void print_need(struct json_object *json)
{
	struct json_object *need = member(json, "needs_probes");
	char *library = must(strdup(get_text(json, "unwatched_library")));

	if (need) {
		fputc('\n', out);
		paragraph(out, 2, "%s To count the calls from now on, run:",
			  get_text(need, "detail"));
		fprintf(out, "    %s\n", get_text(need, "command"));
	}
	if (*library)
		paragraph(out, 4, "  Mapped but not watched: %s", unbroken(library));
	free(library);
}

void text_unmeasured(const struct report *report)
{
	struct coverage gaps[ARRAY_SIZE(covered_paths)];

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++)
		gaps[i] = report_coverage(report, covered_paths[i]);
	print_gaps(report, gaps, COVERED_PATHS + lacks_calls(report));
	print_need(report->json);
}

static struct coverage lasting(struct json_object *coverage, int path)
{
	struct coverage gap = coverage_of(member(coverage, covered_paths[path]));

	gap.until = NO_LIMIT;
	gap.missed = NO_LIMIT;
	return gap;
}

void text_unmeasured_now(const struct report *report)
{
	struct coverage gaps[COVERED_PATHS];

	for (int i = 0; i < COVERED_PATHS; i++)
		gaps[i] = lasting(member(report->json, "coverage_now") ?:
				  member(report->json, "coverage"), i);
	print_gaps(report, gaps, COVERED_PATHS);
}

bool text_new_gaps(const struct report *report, struct text told[COVERED_PATHS])
{
	struct coverage gaps[COVERED_PATHS];

	for (int i = 0; i < COVERED_PATHS; i++) {
		gaps[i] = lasting(member(report->json, "coverage"), i);
		if (has_cause(gaps[i], told[i].s))
			gaps[i].cause = "";
		else
			told[i] = text_of("%s", gaps[i].cause);
	}
	return print_gaps(report, gaps, COVERED_PATHS);
}
