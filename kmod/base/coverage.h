/* SPDX-License-Identifier: GPL-2.0 */
/* What was not measured, when, and why. Nothing here sleeps. */
#ifndef GPUIO_COVERAGE_H
#define GPUIO_COVERAGE_H

#include "base/core.h"

/* The fastpath and the fallback have a coverage. Every @path below is one of the two. */
#define GPUIO_COVERED_PATHS	(GPUIO_ACCT_PATH_FALLBACK + 1)

/* Kept like a cause: the path was measured at some time. */
#define GPUIO_MEASURED		GPUIO_NR_CAUSES

/* Why an open library call may never be seen to return. */
enum gpuio_doubt {
	GPUIO_DOUBT_NONE,
	/* Its thread has gone on to another call. */
	GPUIO_DOUBT_LEFT,
	/* Its function jumps to code that no call has come back from yet. */
	GPUIO_DOUBT_JUMPS,
};

/**
 * struct gpuio_gaps - The gaps in one scope's counts.
 * @causes: A bit for each cause, and GPUIO_MEASURED.
 * @since: When the first gap began.
 * @doubts: Calls in doubt, by kind. They are gaps in the fallback for as long as they last.
 */
struct gpuio_gaps {
	unsigned long causes[GPUIO_COVERED_PATHS];
	atomic64_t since[GPUIO_COVERED_PATHS];
	atomic_t doubts[GPUIO_DOUBT_JUMPS];
};

/* One path's coverage, as it is reported. */
struct gpuio_coverage {
	enum gpuio_acct_coverage_state state;
	enum gpuio_acct_cause cause;
	u64 since;
};

/* Of several causes, the first in this table is reported. */
extern const u8 gpuio_cause_priority[];

static inline bool gpuio_gaps_have(const struct gpuio_gaps *gaps, unsigned int path,
				   unsigned int cause)
{
	return test_bit(cause, &gaps->causes[path]);
}

static inline enum gpuio_acct_cause gpuio_doubt_cause(enum gpuio_doubt doubt)
{
	return doubt == GPUIO_DOUBT_LEFT ? GPUIO_ACCT_CAUSE_INTERRUPTED :
					   GPUIO_ACCT_CAUSE_UNWATCHED_FUNCTION;
}

static inline void gpuio_gaps_doubt(struct gpuio_gaps *gaps, enum gpuio_doubt doubt, int change)
{
	atomic_add(change, &gaps->doubts[doubt - 1]);
}

void gpuio_gaps_mark(struct gpuio_gaps *gaps, unsigned int path, unsigned int cause, u64 since);
void gpuio_gaps_merge(struct gpuio_gaps *to, const struct gpuio_gaps *from);

/* Add the gaps that everybody has had since @start. */
void gpuio_gaps_add_global(struct gpuio_gaps *gaps, u64 start);

/* @gaps: all that a scope has, global ones included. @start: when it began. */
struct gpuio_coverage gpuio_gaps_judge(const struct gpuio_gaps *gaps, unsigned int path, u64 start);

/* Begin or end a condition that concerns everybody: a cause, or GPUIO_MEASURED. */
void gpuio_coverage_set(unsigned int path, unsigned int cause, bool holds);

/* Note a gap of this moment that may concern anybody. */
void gpuio_coverage_blip(unsigned int path, unsigned int cause);

/*
 * Note a loss whose process or cgroup has no entry to mark, and add such losses
 * to a reader's gaps. @payer is a process's, or GPUIO_PAYER_NONE for a cgroup.
 */
void gpuio_coverage_unplaced(unsigned int path, unsigned int payer);
void gpuio_gaps_add_unplaced(struct gpuio_gaps *gaps, u64 start, unsigned int payer);

/* When the last of the gaps ended that all cgroups have in common, or 0. */
u64 gpuio_common_gaps_ended(void);

/* Whether the fastpath has had no global gap since @start. */
bool gpuio_fastpath_seen_since(u64 start);

#endif /* GPUIO_COVERAGE_H */
