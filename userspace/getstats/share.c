// SPDX-License-Identifier: GPL-2.0
#include "share.h"

const char *const outcome_names[] = {
	[OUTCOME_MET] = "met", [OUTCOME_TOO_LOW] = "too-low",
	[OUTCOME_NO_IO] = "no-io", [OUTCOME_UNKNOWN] = "unknown",
};

/* Saved runs may have overlap, which blurs ops but leaves every byte on its path. */
static uint64_t missed_bytes(const struct report *report, int path)
{
	struct gpuio_coverage coverage = report_coverage(report, path);
	struct gpuio_filter filter = report_filter(report, GPUIO_ANY, GPUIO_ANY);
	uint64_t missed = 0;

	if (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE &&
	    coverage.cause != GPUIO_ACCT_CAUSE_OVERLAP)
		missed = report_gaps(report, path).bytes_max;
	for (const struct gpuio_row *row = report->rows.unplaced; row; row = row->next)
		if (path_of_bytes(row) == path && gpuio_match(row, &filter))
			missed = add_limits(missed, row->counters.bytes);
	return missed;
}

static void find_unseen(const struct report *report, struct share *share)
{
	int slow_cause = report_coverage(report, GPUIO_ACCT_PATH_FALLBACK).cause;
	int past_cause = report_coverage(report, GPUIO_ACCT_PATH_BYPASS).cause;
	uint64_t slow = missed_bytes(report, GPUIO_ACCT_PATH_FALLBACK), past = 0;

	if (!report_predates_bypass(report))
		past = missed_bytes(report, GPUIO_ACCT_PATH_BYPASS);
	share->may_hide_fallback |= slow;
	share->unseen_cause = slow >= past ? slow_cause : past_cause;
	/* What came before a late start was one or the other, and both limits are on all of it. */
	if (slow_cause == GPUIO_ACCT_CAUSE_LATE_START && past_cause == slow_cause)
		share->unseen = slow > past ? slow : past;
	else
		share->unseen = add_limits(slow, past);
}

struct share report_share(const struct report *report)
{
	uint64_t unclassified = report_sum(report, GPUIO_ACCT_PATH_UNCLASSIFIED, GPUIO_ANY).bytes;
	struct share share = {
		.fast = report_sum(report, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ANY).bytes,
		.fallback = report_sum(report, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY).bytes,
		.bypass = bypass_bytes(report_bypass(report, NULL)),
		.unknown = !report_measures(report, GPUIO_ACCT_PATH_FASTPATH) ||
			   !report_measures(report, GPUIO_ACCT_PATH_FALLBACK),
		.may_be_higher = unclassified || missed_bytes(report, GPUIO_ACCT_PATH_FASTPATH),
		.may_hide_fallback = unclassified,
	};

	share.total = share.fast + share.fallback + unclassified + share.bypass;
	find_unseen(report, &share);
	return share;
}

static bool reaches(uint64_t part, __uint128_t whole, uint32_t millionths)
{
	return (__uint128_t)part * 1000000 >= whole * millionths;
}

bool share_has_much_bypass(struct share share)
{
	return !reaches(share.total - share.bypass, share.total, DEFAULT_REQUIREMENT.millionths);
}

uint32_t share_millionths(struct share share)
{
	return (__uint128_t)share.fast * 1000000 / share.total;
}

enum outcome verdict_on(struct share share, struct requirement required)
{
	if (required.no_fallback && share.fallback)
		return OUTCOME_TOO_LOW;
	if (share.unknown)
		return OUTCOME_UNKNOWN;
	if (!share.total)
		return share_is_exact(share) ? OUTCOME_NO_IO : OUTCOME_UNKNOWN;
	if (!reaches(share.fast, share.total, required.millionths))
		return share.may_be_higher ? OUTCOME_UNKNOWN : OUTCOME_TOO_LOW;
	if (share.unseen == UINT64_MAX || (required.no_fallback && share.may_hide_fallback) ||
	    !reaches(share.fast, (__uint128_t)share.total + share.unseen, required.millionths))
		return OUTCOME_UNKNOWN;
	return OUTCOME_MET;
}

struct summary report_summary(const struct report *report, const struct gpuio_status *status)
{
	struct gpuio_row *reasons = report_reasons(report, 0);
	uint64_t latencies[GPUIO_MAX_BUCKETS] = { 0 }, part[GPUIO_MAX_BUCKETS];
	struct summary summary = {
		.share = report_share(report),
		.reason = reasons ? reasons->reason : GPUIO_NONE,
		.seconds = report->interval ? (double)report->interval / NS_PER_SEC : 1,
		.refused = report_refusals(report),
	};

	rows_free(reasons);
	for (int path = 0; path < PATHS; path++) {
		struct gpuio_filter filter = report_filter(report, path, GPUIO_ANY);

		summary.measured |= report_measures(report, path);
		for (int direction = 0; direction < DIRECTIONS; direction++) {
			struct gpuio_counters sum = report_sum(report, path, direction);

			gpuio_add(&summary.sum[direction], &sum);
			gpuio_add(&summary.both, &sum);
		}
		gpuio_sum_hist(report->rows.stats, &filter, GPUIO_HIST_LATENCY, part);
		for (size_t i = 0; i < ARRAY_SIZE(part); i++)
			latencies[i] += part[i];
	}
	summary.p99 = latency_percentile(status, latencies, &summary.both, 99) ?: report->p99;
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct gpuio_counters sum = report_sum(report, GPUIO_ACCT_PATH_BYPASS, direction);

		gpuio_add(&summary.sum[direction], &sum);
		gpuio_add(&summary.both, &sum);
	}
	return summary;
}
