/* SPDX-License-Identifier: GPL-2.0 */
/* What was not measured, when, and why. Nothing here sleeps. */
#ifndef GPUIO_COVERAGE_H
#define GPUIO_COVERAGE_H

#include "base/core.h"

/* What has a coverage. Every @path below is one of these, and the first two are paths too. */
enum gpuio_covered {
	GPUIO_FASTPATH = GPUIO_ACCT_PATH_FASTPATH,
	GPUIO_FALLBACK = GPUIO_ACCT_PATH_FALLBACK,
	/* All that needs probes. */
	GPUIO_CALLS,
	GPUIO_BYPASS,
	GPUIO_COVERED_PATHS
};

static inline unsigned int gpuio_covered_of(unsigned int path)
{
	return path == GPUIO_ACCT_PATH_BYPASS ? GPUIO_BYPASS :
						min_t(unsigned int, path, GPUIO_CALLS);
}

static inline unsigned int gpuio_path_of(unsigned int covered)
{
	return covered == GPUIO_BYPASS ? GPUIO_ACCT_PATH_BYPASS :
	       covered == GPUIO_CALLS ? GPUIO_ACCT_PATH_CALL : covered;
}

/* Where a gap of this cause is, if it is one that stays open. */
static inline unsigned int gpuio_open_gap_path(unsigned int cause)
{
	if (cause == GPUIO_ACCT_CAUSE_OBJECT_STORAGE)
		return GPUIO_FASTPATH;
	return cause == GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY || cause == GPUIO_ACCT_CAUSE_UNEXAMINED ?
	       GPUIO_FALLBACK : GPUIO_CALLS;
}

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

/* The end of a gap that has not ended. */
#define GPUIO_ONGOING		S64_MAX

/**
 * struct gpuio_gap - A time in which I/O may have gone uncounted.
 * @path: On which.
 * @cause: Why, or GPUIO_MEASURED.
 * @since: When it began.
 * @until: When it ended; in a reader's copy, it may be GPUIO_ONGOING.
 * @bounded: Only for a late start: @bytes is the most that it hid.
 * @bytes: See @bounded.
 */
struct gpuio_gap {
	unsigned int path;
	unsigned int cause;
	u64 since;
	u64 until;
	bool bounded;
	u64 bytes;
};

/**
 * struct gpuio_gaps - The gaps in one scope's counts.
 * @causes: A bit for each cause, and GPUIO_MEASURED.
 * @since: When the first gap began.
 * @until: When the last gap of each cause ended.
 * @late_bytes: The most that late starts hid, or GPUIO_UNBOUNDED.
 * @open_since: When @nr_open last left zero.
 * @nr_open: The sum of @open.
 * @open: Gaps that last, by cause. Unless one is added when it closes, it leaves no trace.
 */
struct gpuio_gaps {
	unsigned long causes[GPUIO_COVERED_PATHS];
	atomic64_t since[GPUIO_COVERED_PATHS];
	atomic64_t until[GPUIO_COVERED_PATHS][GPUIO_NR_CAUSES];
	atomic64_t late_bytes[GPUIO_COVERED_PATHS];
	u64 open_since;
	atomic_t nr_open;
	atomic_t open[GPUIO_NR_CAUSES];
};

#define GPUIO_UNBOUNDED		S64_MAX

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

/* A bit for each cause that a reader's copy has. */
static inline unsigned long gpuio_gaps_causes(const struct gpuio_gaps *gaps, unsigned int path)
{
	return gaps->causes[path] & ~BIT(GPUIO_MEASURED);
}

static inline enum gpuio_acct_cause gpuio_doubt_cause(enum gpuio_doubt doubt)
{
	return doubt == GPUIO_DOUBT_LEFT ? GPUIO_ACCT_CAUSE_INTERRUPTED :
					   GPUIO_ACCT_CAUSE_UNWATCHED_FUNCTION;
}

/* Open a gap, or with a @change of -1 close it. */
void gpuio_gaps_open(struct gpuio_gaps *gaps, unsigned int cause, int change);

static inline void gpuio_gaps_doubt(struct gpuio_gaps *gaps, enum gpuio_doubt doubt, int change)
{
	gpuio_gaps_open(gaps, gpuio_doubt_cause(doubt), change);
}

void gpuio_gaps_add(struct gpuio_gaps *gaps, const struct gpuio_gap *gap);

static inline void gpuio_gaps_span(struct gpuio_gaps *gaps, unsigned int path, unsigned int cause,
				   u64 since, u64 until)
{
	gpuio_gaps_add(gaps, &(struct gpuio_gap){ path, cause, since, until });
}

/* Add a gap of one moment. */
static inline void gpuio_gaps_mark(struct gpuio_gaps *gaps, unsigned int path, unsigned int cause,
				   u64 time)
{
	gpuio_gaps_span(gaps, path, cause, time, time);
}

static inline bool gpuio_gap_has_bytes(unsigned int path, unsigned int cause)
{
	return (path == GPUIO_FALLBACK || path == GPUIO_BYPASS) &&
	       cause == GPUIO_ACCT_CAUSE_LATE_START;
}

/* All of one cause as one. Only for a cause that @gaps have. */
static inline struct gpuio_gap gpuio_gaps_get(const struct gpuio_gaps *gaps, unsigned int path,
					      unsigned int cause)
{
	struct gpuio_gap gap = { path, cause };

	if (cause == GPUIO_MEASURED)
		return gap;
	/* Pairs with gpuio_gaps_add(). */
	smp_rmb();
	gap.since = atomic64_read(&gaps->since[path]);
	gap.until = atomic64_read(&gaps->until[path][cause]);
	gap.bytes = atomic64_read(&gaps->late_bytes[path]);
	gap.bounded = gpuio_gap_has_bytes(path, cause) && gap.bytes != GPUIO_UNBOUNDED;
	return gap;
}

void __gpuio_gaps_merge(struct gpuio_gaps *to, const struct gpuio_gaps *from);

static inline bool gpuio_gaps_exist(const struct gpuio_gaps *gaps)
{
	/* Pairs with gpuio_gaps_open(). */
	return atomic_read_acquire(&gaps->nr_open) ||
	       READ_ONCE(gaps->causes[GPUIO_FASTPATH]) | READ_ONCE(gaps->causes[GPUIO_FALLBACK]) |
	       READ_ONCE(gaps->causes[GPUIO_CALLS]) | READ_ONCE(gaps->causes[GPUIO_BYPASS]);
}

/* What is open in @from is ongoing in @to. */
static inline void gpuio_gaps_merge(struct gpuio_gaps *to, const struct gpuio_gaps *from)
{
	if (gpuio_gaps_exist(from))
		__gpuio_gaps_merge(to, from);
}

/* Empty a reader's copy. That is quicker than zeroing it. */
void gpuio_gaps_clear(struct gpuio_gaps *gaps);

/* End the ongoing ones now, in a copy that is to be kept. */
void gpuio_gaps_end(struct gpuio_gaps *gaps);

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

#endif /* GPUIO_COVERAGE_H */
