// SPDX-License-Identifier: GPL-2.0
#include "report/gaps.h"
#include "tally_gaps.h"

static uint64_t bytes_of_no_gpu(const struct gpuio_row *rows, int path)
{
	uint64_t bytes = 0;

	for (; rows; rows = rows->next)
		if (rows->gpu == GPUIO_NONE && path_of_bytes(rows) == path)
			bytes += rows->counters.bytes;
	return bytes;
}

/* What a report on some GPUs leaves out, although it may be theirs. */
static uint64_t unassigned_bytes(const struct tally *tally, int path)
{
	uint64_t bytes = bytes_of_no_gpu(tally->rows.unassigned, path);

	if (tally->gpu >= 0 && path != GPUIO_ACCT_PATH_CALL)
		bytes += bytes_of_no_gpu(tally->rows.routes, path) +
			 bytes_of_no_gpu(tally->rows.bypass, path);
	return bytes;
}

static bool has_calls(const struct tally *tally)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	for (filter.path = GPUIO_ACCT_PATH_CALL; filter.path <= GPUIO_ACCT_PATH_BATCH;
	     filter.path++) {
		struct gpuio_counters sum = gpuio_sum(tally->rows.stats, &filter);

		if (!counters_are_idle(&sum))
			return true;
	}
	return tally_refusals(tally);
}

struct gpuio_coverage tally_coverage(const struct tally *tally, int path)
{
	struct gpuio_coverage coverage = gpuio_coverage_since(tally->record, path, tally->from);

	if (coverage.state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE && unassigned_bytes(tally, path))
		coverage = (struct gpuio_coverage){
			GPUIO_ACCT_COVERAGE_STATE_PARTIAL, GPUIO_ACCT_CAUSE_UNKNOWN_GPU,
			coverage.since
		};
	/* Probes in some other copy of the library tell nothing of these processes. */
	if ((path == GPUIO_ACCT_PATH_CALL || path == GPUIO_ACCT_PATH_BATCH) &&
	    coverage.cause == GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY && !has_calls(tally))
		coverage.state = GPUIO_ACCT_COVERAGE_STATE_NONE;
	return coverage;
}

bool tally_measures(const struct tally *tally, int path)
{
	return tally_coverage(tally, path).state != GPUIO_ACCT_COVERAGE_STATE_NONE;
}

struct gpuio_gap tally_gaps(const struct tally *tally, int path)
{
	struct gpuio_gap unknown = { .until = UINT64_MAX, .bytes_max = UINT64_MAX };
	struct gpuio_gap sum = { .bytes_max = unassigned_bytes(tally, path) };
	int cause = tally_coverage(tally, path).cause;
	bool explained = cause == GPUIO_ACCT_CAUSE_UNKNOWN_GPU && sum.bytes_max;

	if (sum.bytes_max)
		sum.until = UINT64_MAX;
	for (const struct gpuio_gap *gap = tally->record->gaps; gap; gap = gap->next) {
		if (gap->path != path || gap->until < tally->from)
			continue;
		explained |= gap->cause == cause;
		sum.until = gap->until > sum.until ? gap->until : sum.until;
		/* The module's gap for I/O of no known GPU has no amount, and we have ours. */
		if (gap->cause != GPUIO_ACCT_CAUSE_UNKNOWN_GPU || gap->bytes_max != UINT64_MAX)
			sum.bytes_max = add_limits(sum.bytes_max, gap->bytes_max);
	}
	return explained && tally_measures(tally, path) ? sum : unknown;
}

bool tally_has_unprobed_library(const struct tally *tally)
{
	for (const struct gpuio_gap *gap = tally->record->gaps; gap; gap = gap->next)
		if (gap->cause == GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY && gap->until >= tally->from)
			return true;
	return false;
}
