/* SPDX-License-Identifier: GPL-2.0 */
/* What was not measured, when, and why. Nothing here sleeps. */
#ifndef GPUIO_COVERAGE_H
#define GPUIO_COVERAGE_H

#include "core.h"

/* The fastpath and the fallback have a coverage. */
#define GPUIO_COVERED_PATHS	(GPUIO_ACCT_PATH_FALLBACK + 1)

/* Kept like a cause, and the last of them: the path was measured at some time. */
#define GPUIO_MEASURED		(GPUIO_ACCT_CAUSE_OVERLAP + 1)

/**
 * struct gpuio_gaps - The gaps in one scope's counts.
 * @causes: A bit for each cause, and GPUIO_MEASURED.
 * @since: When the first gap began.
 */
struct gpuio_gaps {
	unsigned long causes[GPUIO_COVERED_PATHS];
	atomic64_t since[GPUIO_COVERED_PATHS];
};

/**
 * struct gpuio_coverage - One path's coverage, as it is reported.
 * @state: Complete, partial or none.
 * @cause: Unless it is complete.
 * @since: When the state began.
 */
struct gpuio_coverage {
	enum gpuio_acct_coverage_state state;
	enum gpuio_acct_cause cause;
	u64 since;
};

static inline bool gpuio_gaps_have(const struct gpuio_gaps *gaps, unsigned int path,
				   unsigned int cause)
{
	return test_bit(cause, &gaps->causes[path]);
}

/**
 * gpuio_gaps_mark() - Note a gap in a scope.
 * @gaps: The scope's.
 * @path: The fastpath or the fallback.
 * @cause: Why.
 * @since: When it began.
 */
void gpuio_gaps_mark(struct gpuio_gaps *gaps, unsigned int path, unsigned int cause, u64 since);

/**
 * gpuio_gaps_merge() - Note one scope's gaps in another.
 * @to: The enclosing scope's, or a reader's.
 * @from: The gaps to add.
 */
void gpuio_gaps_merge(struct gpuio_gaps *to, const struct gpuio_gaps *from);

/**
 * gpuio_gaps_add_global() - Add the gaps that everybody has had.
 * @gaps: A reader's.
 * @start: When the scope began.
 */
void gpuio_gaps_add_global(struct gpuio_gaps *gaps, u64 start);

/**
 * gpuio_gaps_add_unplaced() - Add the losses for which there was no record to mark.
 * @gaps: A reader's.
 * @start: When the scope began.
 * @payer: A process's payer, or GPUIO_PAYER_NONE for a cgroup.
 */
void gpuio_gaps_add_unplaced(struct gpuio_gaps *gaps, u64 start, unsigned int payer);

/**
 * gpuio_gaps_judge() - Sum gaps up.
 * @gaps: All that a scope has, global ones included.
 * @path: The fastpath or the fallback.
 * @start: When the scope began.
 *
 * Return: The coverage to report.
 */
struct gpuio_coverage gpuio_gaps_judge(const struct gpuio_gaps *gaps, unsigned int path, u64 start);

/**
 * gpuio_coverage_set() - Begin or end a condition that concerns everybody.
 * @path: The fastpath or the fallback.
 * @cause: The cause of a gap, or GPUIO_MEASURED.
 * @holds: Whether it holds from now on.
 */
void gpuio_coverage_set(unsigned int path, unsigned int cause, bool holds);

/**
 * gpuio_coverage_blip() - Note a gap of this moment that may concern anybody.
 * @path: The fastpath or the fallback.
 * @cause: Why.
 */
void gpuio_coverage_blip(unsigned int path, unsigned int cause);

/**
 * gpuio_coverage_unplaced() - Note a loss whose process or cgroup has no record.
 * @path: The fastpath or the fallback.
 * @payer: The process's payer, or GPUIO_PAYER_NONE for a cgroup.
 */
void gpuio_coverage_unplaced(unsigned int path, unsigned int payer);

/**
 * gpuio_fastpath_seen_since() - Ask whether every fastpath has been observed.
 * @start: From when.
 *
 * Return: True if the fastpath has had no global gap since.
 */
bool gpuio_fastpath_seen_since(u64 start);

#endif /* GPUIO_COVERAGE_H */
