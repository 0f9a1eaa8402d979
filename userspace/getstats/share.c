// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "share.h"

const char *const outcome_names[] = {
	[OUTCOME_MET] = "met", [OUTCOME_TOO_LOW] = "too-low",
	[OUTCOME_NO_IO] = "no-io", [OUTCOME_UNKNOWN] = "unknown",
};

/* Overlap blurs ops, but every byte is still on its path. */
static bool misses_bytes(const struct report *report, int path)
{
	struct gpuio_coverage coverage = report_coverage(report, path);
	struct gpuio_filter filter = report_filter(report, path, GPUIO_ANY);

	return (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE &&
		coverage.cause != GPUIO_ACCT_CAUSE_OVERLAP) ||
	       gpuio_sum(report->rows.unplaced, &filter).bytes;
}

struct share report_share(const struct report *report)
{
	struct share share = { report_sum(report, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ANY).bytes };

	for (int path = 0; path < PATHS; path++)
		share.total += report_sum(report, path, GPUIO_ANY).bytes;

	if (!report_measures(report, GPUIO_ACCT_PATH_FASTPATH) ||
	    !report_measures(report, GPUIO_ACCT_PATH_FALLBACK))
		share.certainty = SHARE_UNKNOWN;
	else if (misses_bytes(report, GPUIO_ACCT_PATH_FALLBACK))
		share.certainty = SHARE_PARTIAL;
	else if (misses_bytes(report, GPUIO_ACCT_PATH_FASTPATH) ||
		 report_sum(report, GPUIO_ACCT_PATH_UNCLASSIFIED, GPUIO_ANY).bytes)
		share.certainty = SHARE_AT_LEAST;
	return share;
}

uint32_t share_millionths(struct share share)
{
	return (__uint128_t)share.fast * 1000000 / share.total;
}

enum outcome verdict_on(struct share share, uint32_t millionths)
{
	if (share.certainty >= SHARE_PARTIAL)
		return OUTCOME_UNKNOWN;
	if (share.total && share_millionths(share) >= millionths)
		return OUTCOME_MET;
	if (share.certainty == SHARE_AT_LEAST)
		return OUTCOME_UNKNOWN;
	return share.total ? OUTCOME_TOO_LOW : OUTCOME_NO_IO;
}

uint64_t report_lasting_refusals(const struct report *report)
{
	uint64_t refusals = report_refusals(report);

	return report->storage || refusals < report->made_good ? 0 : refusals - report->made_good;
}

static bool counts_bypass(const struct report *report)
{
	return report->storage || report_lasting_refusals(report);
}

bool report_tells_of_bypass(const struct report *report)
{
	uint64_t bypass = bypass_bytes(report_bypass(report, NULL));

	return report_is_mostly_bypass(report) || (report->storage && bypass) ||
	       (report_lasting_refusals(report) && bypass >= ODDS_AND_ENDS);
}

struct share report_judged_share(const struct report *report)
{
	struct share share = report_share(report);

	if (counts_bypass(report))
		share.total += bypass_bytes(report_bypass(report, NULL));
	return share;
}

enum outcome report_verdict(const struct report *report, uint32_t millionths)
{
	enum outcome verdict = verdict_on(report_judged_share(report), millionths);

	if (!counts_bypass(report) || verdict == OUTCOME_TOO_LOW)
		return verdict;
	/* Bypass that was not seen can only lower the share. */
	if (millionths && (report->bypass != COUNTED_ALWAYS || report->cache != COUNTED_ALWAYS))
		return OUTCOME_UNKNOWN;
	if (verdict == OUTCOME_MET && millionths == 1000000 && report_lasting_refusals(report))
		return OUTCOME_UNKNOWN;
	return verdict;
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
	if (report_is_mostly_bypass(report))
		summary.bypass = report_bypass(report, NULL);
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
	return summary;
}
