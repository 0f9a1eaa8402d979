// SPDX-License-Identifier: GPL-2.0
#include "gaps.h"

static uint64_t bytes_of_no_gpu(const struct gpuio_row *rows, int path)
{
	uint64_t bytes = 0;

	for (; rows; rows = rows->next)
		if (rows->gpu == GPUIO_NONE && path_of_bytes(rows) == path)
			bytes += rows->counters.bytes;
	return bytes;
}

/* What a report on some GPUs leaves out, although it may be theirs. A saved one has it as a gap. */
static uint64_t unassigned_bytes(const struct report *report, int path)
{
	uint64_t bytes = bytes_of_no_gpu(report->rows.unassigned, path);

	if (report->gpu >= 0 && !report->saved && path != GPUIO_ACCT_PATH_CALL)
		bytes += bytes_of_no_gpu(report->rows.routes, path) +
			 bytes_of_no_gpu(report->rows.bypass, path);
	return bytes;
}

static bool has_calls(const struct report *report)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	for (filter.path = GPUIO_ACCT_PATH_CALL; filter.path <= GPUIO_ACCT_PATH_BATCH;
	     filter.path++) {
		struct gpuio_counters sum = gpuio_sum(report->rows.stats, &filter);

		if (!counters_are_idle(&sum))
			return true;
	}
	return report_refusals(report);
}

struct gpuio_coverage report_coverage(const struct report *report, int path)
{
	struct gpuio_coverage coverage = gpuio_coverage_since(report->record, path, report->from);

	if (coverage.state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE && unassigned_bytes(report, path))
		coverage = (struct gpuio_coverage){
			GPUIO_ACCT_COVERAGE_STATE_PARTIAL, GPUIO_ACCT_CAUSE_UNKNOWN_GPU,
			coverage.since
		};
	/* Probes in some other copy of the library tell nothing of these processes. */
	if ((path == GPUIO_ACCT_PATH_CALL || path == GPUIO_ACCT_PATH_BATCH) && !report->saved &&
	    coverage.cause == GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY && !has_calls(report))
		coverage.state = GPUIO_ACCT_COVERAGE_STATE_NONE;
	return coverage;
}

bool report_measures(const struct report *report, int path)
{
	return report_coverage(report, path).state != GPUIO_ACCT_COVERAGE_STATE_NONE;
}

struct gpuio_gap report_gaps(const struct report *report, int path)
{
	struct gpuio_gap unknown = { .until = UINT64_MAX, .bytes_max = UINT64_MAX };
	struct gpuio_gap sum = { .bytes_max = unassigned_bytes(report, path) };
	int cause = report_coverage(report, path).cause;
	bool explained = cause == GPUIO_ACCT_CAUSE_UNKNOWN_GPU && sum.bytes_max;

	if (sum.bytes_max)
		sum.until = UINT64_MAX;
	for (const struct gpuio_gap *gap = report->record->gaps; gap; gap = gap->next) {
		if (gap->path != path || gap->until < report->from)
			continue;
		explained |= gap->cause == cause;
		sum.until = gap->until > sum.until ? gap->until : sum.until;
		/* The module's gap for I/O of no known GPU has no amount, and we have ours. */
		if (gap->cause != GPUIO_ACCT_CAUSE_UNKNOWN_GPU || gap->bytes_max != UINT64_MAX)
			sum.bytes_max = add_limits(sum.bytes_max, gap->bytes_max);
	}
	return explained && report_measures(report, path) ? sum : unknown;
}

bool report_has_unprobed_library(const struct report *report)
{
	for (const struct gpuio_gap *gap = report->record->gaps; gap; gap = gap->next)
		if (gap->cause == GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY && gap->until >= report->from)
			return true;
	return false;
}

bool report_bars_probes(const struct report *report)
{
	int cause = report_coverage(report, GPUIO_ACCT_PATH_CALL).cause;

	return cause == GPUIO_ACCT_CAUSE_SOURCE_OFF || cause == GPUIO_ACCT_CAUSE_SOURCE_FAILED ||
	       cause == GPUIO_ACCT_CAUSE_OPTED_OUT || cause == GPUIO_ACCT_CAUSE_DEBUGGED;
}

bool report_predates_bypass(const struct report *report)
{
	const struct gpuio_coverage *bypass = &report->record->bypass_coverage;

	return bypass->state == GPUIO_ACCT_COVERAGE_STATE_NONE && bypass->cause == GPUIO_NONE;
}
