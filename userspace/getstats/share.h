/* SPDX-License-Identifier: GPL-2.0 */
/* A report's share on the fastpath, the verdict on it, and its summary. Nothing here does I/O. */
#ifndef GETSTATS_SHARE_H
#define GETSTATS_SHARE_H

#include "bypass.h"

/**
 * struct share - How much took the fastpath
 * @fast: in bytes
 * @total: the bytes of all paths
 * @certainty: how @fast over @total relates to the truth
 */
struct share {
	uint64_t fast;
	uint64_t total;
	enum certainty {
		SHARE_EXACT,
		SHARE_AT_LEAST,		/* some of the fastpath was not seen */
		SHARE_PARTIAL,		/* some of the fallback was not seen */
		SHARE_UNKNOWN,		/* a path was not measured */
	} certainty;
};

struct share report_share(const struct report *report);
/* Rounded down. There must be some bytes. */
uint32_t share_millionths(struct share share);

enum outcome { OUTCOME_MET, OUTCOME_TOO_LOW, OUTCOME_NO_IO, OUTCOME_UNKNOWN };

/* In JSON. */
extern const char *const outcome_names[OUTCOME_UNKNOWN + 1];

enum outcome verdict_on(struct share share, uint32_t millionths);

/* Refusals after which the program had to read the file in some other way. */
uint64_t report_lasting_refusals(const struct report *report);

/* Whether the first line must name the bypass. */
bool report_tells_of_bypass(const struct report *report);

/* The share that is judged. With --storage or such a refusal, bypass counts against it. */
struct share report_judged_share(const struct report *report);
enum outcome report_verdict(const struct report *report, uint32_t millionths);

/**
 * struct summary - A report in one line
 * @sum: of the paths that never overlap, by direction
 * @both: of both directions
 * @share: on the fastpath
 * @p99: of latency, or 0
 * @reason: the main one for the fallback, or GPUIO_NONE
 * @seconds: the interval, or 1 for totals
 * @measured: some path was
 * @refused: report_refusals() has some
 * @bypass: if there is more of it than of @both; or else zeros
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
	struct bypass bypass;
};

struct summary report_summary(const struct report *report, const struct gpuio_status *status);

#endif
