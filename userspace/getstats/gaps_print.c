// SPDX-License-Identifier: GPL-2.0
/* The end of a text report: what was not measured, why, and what to do. */
#include "advice.h"
#include "common/layout.h"
#include "explain.h"
#include "print.h"

static struct text extent_text(const struct view *view, struct gpuio_coverage coverage,
			       struct gpuio_gap gaps)
{
	struct text since = time_of_day(view, coverage.since);

	if (coverage.state == GPUIO_ACCT_COVERAGE_STATE_NONE)
		return text_of("not measured");
	if (coverage.cause == GPUIO_ACCT_CAUSE_UNKNOWN_GPU ||
	    coverage.cause == CAUSE_CACHE_UNCOUNTED)
		return text_of("partly measured");
	if (gaps.until == UINT64_MAX)
		return text_of("partly measured (since %s)", since.s);
	if (gaps.until <= coverage.since)
		return text_of("partly measured (at %s)", since.s);
	return text_of("partly measured (within %s from %s)",
		       human_time(gaps.until - coverage.since).s, since.s);
}

/**
 * struct lack - What is missing of one path, or of several for one cause
 * @coverage: nothing is to be told if it has no cause
 * @gaps: as from report_gaps()
 */
struct lack {
	struct gpuio_coverage coverage;
	struct gpuio_gap gaps;
};

static struct lack lasting(struct gpuio_coverage coverage)
{
	return (struct lack){ coverage, { .until = UINT64_MAX, .bytes_max = UINT64_MAX } };
}

static bool is_alike(const struct lack *a, const struct lack *b)
{
	return a->coverage.state == b->coverage.state && a->coverage.cause == b->coverage.cause &&
	       a->gaps.bytes_max == b->gaps.bytes_max;
}

/* @lacks are by covered_path(), and are used up. Returns whether there was any. */
static bool print_lacks(const struct view *view, struct lack *lacks, int count)
{
	static const char *const names[COVERAGES] = {
		"fastpath", "fallback", "bypass", "count of library calls",
	};
	bool any = false;

	for (int i = 0; i < count; i++) {
		struct explanation cause = explain_cause(lacks[i].coverage.cause, covered_path(i));
		struct text subject = text_of("The %s", names[i]);
		const char *verb = "is";

		if (lacks[i].coverage.cause == GPUIO_NONE)
			continue;
		for (int other = i + 1; other < count; other++) {
			if (!is_alike(&lacks[i], &lacks[other]))
				continue;
			subject = text_of("%s and the %s", subject.s, names[other]);
			verb = "are";
			lacks[other].coverage.cause = GPUIO_NONE;
		}
		fputc('\n', out);
		paragraph(out, 2, "%s %s %s: %s.", subject.s, verb,
			  extent_text(view, lacks[i].coverage, lacks[i].gaps).s, cause.meaning);
		if (lacks[i].gaps.bytes_max != UINT64_MAX)
			fprintf(out, "  At most %s can have been missed.\n",
				human_bytes(lacks[i].gaps.bytes_max).s);
		fprintf(out, "  %s\n", cause.remedy);
		any = true;
	}
	return any;
}

/* Calls are counted only on request, so their absence is news only where no I/O is explained. */
static bool lacks_calls(const struct report *report)
{
	struct gpuio_coverage calls = report_coverage(report, GPUIO_ACCT_PATH_CALL);

	return (calls.state == GPUIO_ACCT_COVERAGE_STATE_PARTIAL ||
		calls.cause == GPUIO_ACCT_CAUSE_DEBUGGED ||
		(report_bars_probes(report) && report_is_idle(report))) &&
	       calls.cause != report_coverage(report, GPUIO_ACCT_PATH_FALLBACK).cause;
}

void text_coverage(const struct view *view, const struct report *report)
{
	struct lack lacks[COVERAGES];

	for (int i = 0; i < COVERAGES; i++)
		lacks[i] = (struct lack){
			report_coverage(report, covered_path(i)),
			report_gaps(report, covered_path(i)),
		};
	print_lacks(view, lacks, lacks_calls(report) ? COVERAGES : BYTE_COVERAGES);
	text_advice(view, report);
}

void text_present_coverage(const struct view *view)
{
	struct lack lacks[BYTE_COVERAGES];

	for (int i = 0; i < BYTE_COVERAGES; i++)
		lacks[i] = lasting(view_present_coverage(view, covered_path(i)));
	print_lacks(view, lacks, BYTE_COVERAGES);
}

bool text_new_gaps(const struct view *view, const struct report *report)
{
	static int told[BYTE_COVERAGES] = { GPUIO_NONE, GPUIO_NONE, GPUIO_NONE };
	struct lack lacks[BYTE_COVERAGES];

	for (int i = 0; i < BYTE_COVERAGES; i++) {
		struct gpuio_coverage coverage = report_coverage(report, covered_path(i));

		lacks[i] = lasting(coverage);
		if (coverage.cause == told[i])
			lacks[i].coverage.cause = GPUIO_NONE;
		told[i] = coverage.cause;
	}
	return print_lacks(view, lacks, BYTE_COVERAGES);
}
