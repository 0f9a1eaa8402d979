/* SPDX-License-Identifier: GPL-2.0 */
/* A report's share on the fastpath, the verdict on it, and its summary. Nothing here does I/O. */
#ifndef GETSTATS_SHARE_H
#define GETSTATS_SHARE_H

#include "bypass.h"
#include "cli.h"

/**
 * struct share - How much of all the bytes took the fastpath
 * @fast: in bytes
 * @fallback: likewise
 * @bypass: likewise
 * @total: those three and the unclassified bytes
 * @unseen: the most that the fallback and bypass may lack; UINT64_MAX if there is no limit
 * @unseen_cause: the GPUIO_ACCT_CAUSE_* of that, unless it is 0
 * @unknown: the fastpath or the fallback was not measured
 * @may_be_higher: the fastpath may lack bytes
 * @may_hide_fallback: so may the fallback
 */
struct share {
	uint64_t fast;
	uint64_t fallback;
	uint64_t bypass;
	uint64_t total;
	uint64_t unseen;
	int unseen_cause;
	bool unknown;
	bool may_be_higher;
	bool may_hide_fallback;
};

struct share report_share(const struct report *report);

static inline bool share_is_exact(struct share share)
{
	return !share.unknown && !share.may_be_higher && !share.unseen;
}

/* Whether there is more bypass than the default requirement allows. */
bool share_has_much_bypass(struct share share);

/* Rounded down. There must be some bytes. */
uint32_t share_millionths(struct share share);

enum outcome { OUTCOME_MET, OUTCOME_TOO_LOW, OUTCOME_NO_IO, OUTCOME_UNKNOWN };

/* In JSON. */
extern const char *const outcome_names[OUTCOME_UNKNOWN + 1];

enum outcome verdict_on(struct share share, struct requirement required);

static inline enum outcome report_verdict(const struct report *report, struct requirement required)
{
	return verdict_on(report_share(report), required);
}

/**
 * struct summary - A report in one line
 * @sum: of all its bytes, by direction
 * @both: of both directions
 * @share: on the fastpath
 * @p99: of latency without bypass, or 0
 * @reason: the main one for the fallback, or GPUIO_NONE
 * @seconds: the interval, or 1 for totals
 * @measured: some path was
 * @refused: report_refusals() has some
 */
struct summary {
	struct gpuio_counters sum[2];
	struct gpuio_counters both;
	struct share share;
	uint64_t p99;
	int reason;
	double seconds;
	bool measured;
	bool refused;
};

struct summary report_summary(const struct report *report, const struct gpuio_status *status);

#endif
