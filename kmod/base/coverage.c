// SPDX-License-Identifier: GPL-2.0

#include "base/coverage.h"
#include "base/memory.h"

/* The hull of the times at which a condition held. */
struct span {
	u64 first;
	u64 last;
};

/* Written under spans_lock. Readers take no lock, and can err only towards a gap. */
static DEFINE_SPINLOCK(spans_lock);
static struct span spans[GPUIO_COVERED_PATHS][GPUIO_MEASURED + 1];
static unsigned long spans_used[GPUIO_COVERED_PATHS];

static u64 unplaced[GPUIO_COVERED_PATHS][GPUIO_PAYER_NONE + 1];

const u8 gpuio_cause_priority[] = {
	GPUIO_ACCT_CAUSE_FORGOTTEN,
	GPUIO_ACCT_CAUSE_NO_LIBRARY,
	GPUIO_ACCT_CAUSE_SOURCE_OFF,
	GPUIO_ACCT_CAUSE_SOURCE_FAILED,
	GPUIO_ACCT_CAUSE_OPTED_OUT,
	GPUIO_ACCT_CAUSE_DEBUGGED,
	GPUIO_ACCT_CAUSE_UNEXAMINED,
	GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY,
	GPUIO_ACCT_CAUSE_LATE_START,
	GPUIO_ACCT_CAUSE_DETACHED,
	GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY,
	GPUIO_ACCT_CAUSE_LOST,
	GPUIO_ACCT_CAUSE_NOT_PERMITTED,
	GPUIO_ACCT_CAUSE_DEFERRED,
	GPUIO_ACCT_CAUSE_OBJECT_STORAGE,
	GPUIO_ACCT_CAUSE_UNOBSERVABLE,
	GPUIO_ACCT_CAUSE_IMPLAUSIBLE,
	GPUIO_ACCT_CAUSE_UNWATCHED_FUNCTION,
	GPUIO_ACCT_CAUSE_ASYNC,
	GPUIO_ACCT_CAUSE_INTERRUPTED,
	GPUIO_ACCT_CAUSE_OVERLAP,
	GPUIO_ACCT_CAUSE_UNKNOWN_GPU,
};

static_assert(ARRAY_SIZE(gpuio_cause_priority) == GPUIO_NR_CAUSES);

static void add_late_bytes(atomic64_t *sum, u64 bytes)
{
	s64 old = atomic64_read(sum);

	while (!atomic64_try_cmpxchg(sum, &old, old + min_t(u64, bytes, GPUIO_UNBOUNDED - old)))
		;
}

static void widen(struct gpuio_gaps *gaps, const struct gpuio_gap *gap)
{
	atomic64_t *since = &gaps->since[gap->path], *until = &gaps->until[gap->path][gap->cause];
	s64 old = atomic64_read(since);

	while ((!old || gap->since < old) && !atomic64_try_cmpxchg(since, &old, gap->since))
		;
	old = atomic64_read(until);
	while (gap->until > old && !atomic64_try_cmpxchg(until, &old, gap->until))
		;
	if (gpuio_gap_has_bytes(gap->path, gap->cause))
		add_late_bytes(&gaps->late_bytes[gap->path],
			       gap->bounded ? gap->bytes : GPUIO_UNBOUNDED);
}

void gpuio_gaps_add(struct gpuio_gaps *gaps, const struct gpuio_gap *gap)
{
	/* A successful exchange is a full barrier, so whoever sees the bit sees the times. */
	if (gap->cause != GPUIO_MEASURED)
		widen(gaps, gap);
	if (!gpuio_gaps_have(gaps, gap->path, gap->cause))
		set_bit(gap->cause, &gaps->causes[gap->path]);
}

void gpuio_gaps_open(struct gpuio_gaps *gaps, unsigned int cause, int change)
{
	/* Pairs with gpuio_gaps_merge(): a gap that is added and then closed is always seen. */
	smp_mb__before_atomic();
	atomic_add(change, &gaps->open[cause]);
	if (change > 0 && !atomic_read(&gaps->nr_open))
		WRITE_ONCE(gaps->open_since, gpuio_now());
	/* Pairs with merge_open(). */
	smp_mb__before_atomic();
	atomic_add(change, &gaps->nr_open);
}

static void merge_open(struct gpuio_gaps *to, const struct gpuio_gaps *from)
{
	unsigned int cause;

	/* Pairs with gpuio_gaps_open(). */
	if (likely(!atomic_read_acquire(&from->nr_open)))
		return;
	for (cause = 0; cause < GPUIO_NR_CAUSES; cause++) {
		/* Likewise. */
		if (atomic_read_acquire(&from->open[cause]))
			gpuio_gaps_span(to, gpuio_open_gap_path(cause), cause,
					READ_ONCE(from->open_since), GPUIO_ONGOING);
	}
}

void __gpuio_gaps_merge(struct gpuio_gaps *to, const struct gpuio_gaps *from)
{
	struct gpuio_gap gap;
	unsigned long causes;
	unsigned int path;

	merge_open(to, from);
	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		for (causes = READ_ONCE(from->causes[path]); causes; causes &= causes - 1) {
			gap = gpuio_gaps_get(from, path, __ffs(causes));
			gpuio_gaps_add(to, &gap);
		}
	}
}

void gpuio_gaps_clear(struct gpuio_gaps *gaps)
{
	unsigned long causes;
	unsigned int path;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		for (causes = gpuio_gaps_causes(gaps, path); causes; causes &= causes - 1)
			atomic64_set(&gaps->until[path][__ffs(causes)], 0);
		atomic64_set(&gaps->since[path], 0);
		atomic64_set(&gaps->late_bytes[path], 0);
		gaps->causes[path] = 0;
	}
}

void gpuio_gaps_end(struct gpuio_gaps *gaps)
{
	unsigned long causes;
	unsigned int path;
	atomic64_t *until;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		causes = READ_ONCE(gaps->causes[path]) & ~BIT(GPUIO_MEASURED);
		for (; causes; causes &= causes - 1) {
			until = &gaps->until[path][__ffs(causes)];
			if (atomic64_read(until) == GPUIO_ONGOING)
				atomic64_set(until, gpuio_now());
		}
	}
}

void gpuio_gaps_add_global(struct gpuio_gaps *gaps, u64 start)
{
	unsigned int path, cause;
	unsigned long causes;
	struct span *span;
	u64 last;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		for (causes = READ_ONCE(spans_used[path]); causes; causes &= causes - 1) {
			cause = __ffs(causes);
			span = &spans[path][cause];
			last = READ_ONCE(span->last);
			if (last < start)
				continue;
			if (cause == GPUIO_MEASURED)
				set_bit(cause, &gaps->causes[path]);
			else
				gpuio_gaps_span(gaps, path, cause,
						max(READ_ONCE(span->first), start), last);
		}
	}
}

void gpuio_gaps_add_unplaced(struct gpuio_gaps *gaps, u64 start, unsigned int payer)
{
	unsigned int path;
	u64 last;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		last = READ_ONCE(unplaced[path][payer]);
		if (last > start)
			gpuio_gaps_span(gaps, path, GPUIO_ACCT_CAUSE_LOST, start, last);
	}
}

struct gpuio_coverage gpuio_gaps_judge(const struct gpuio_gaps *gaps, unsigned int path, u64 start)
{
	unsigned long causes = gpuio_gaps_causes(gaps, path);
	struct gpuio_coverage coverage = { .since = start };
	const u8 *cause = gpuio_cause_priority;

	if (causes) {
		while (!(causes & BIT(*cause)))
			cause++;
		coverage.cause = *cause;
	}

	if (!gpuio_gaps_have(gaps, path, GPUIO_MEASURED)) {
		coverage.state = GPUIO_ACCT_COVERAGE_STATE_NONE;
	} else if (causes) {
		coverage.state = GPUIO_ACCT_COVERAGE_STATE_PARTIAL;
		coverage.since = max_t(u64, start, atomic64_read(&gaps->since[path]));
	} else {
		coverage.state = GPUIO_ACCT_COVERAGE_STATE_COMPLETE;
		coverage.since = max(start, READ_ONCE(spans[path][GPUIO_MEASURED].first));
	}
	return coverage;
}

static void extend_span(unsigned int path, unsigned int cause, u64 last)
{
	struct span *span = &spans[path][cause];

	if (!span->first)
		WRITE_ONCE(span->first, gpuio_now());
	WRITE_ONCE(span->last, last);
	set_bit(cause, &spans_used[path]);
}

void gpuio_coverage_set(unsigned int path, unsigned int cause, bool holds)
{
	struct span *span = &spans[path][cause];
	unsigned long flags;

	spin_lock_irqsave(&spans_lock, flags);
	if (holds) {
		extend_span(path, cause, GPUIO_ONGOING);
	} else if (cause == GPUIO_ACCT_CAUSE_NO_LIBRARY) {
		/* Attaching marks the very processes that may have made calls before. */
		clear_bit(cause, &spans_used[path]);
		WRITE_ONCE(span->first, 0);
	} else if (span->last == GPUIO_ONGOING) {
		extend_span(path, cause, gpuio_now());
	}
	spin_unlock_irqrestore(&spans_lock, flags);
}

void gpuio_coverage_blip(unsigned int path, unsigned int cause)
{
	unsigned long flags;

	spin_lock_irqsave(&spans_lock, flags);
	extend_span(path, cause, max(gpuio_now(), spans[path][cause].last));
	spin_unlock_irqrestore(&spans_lock, flags);
}

void gpuio_coverage_unplaced(unsigned int path, unsigned int payer)
{
	WRITE_ONCE(unplaced[path][payer], gpuio_now());
}

u64 gpuio_common_gaps_ended(void)
{
	unsigned int path, cause;
	u64 ended = 0, last;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		ended = max(ended, READ_ONCE(unplaced[path][GPUIO_PAYER_NONE]));
		for (cause = 0; cause <= GPUIO_MEASURED; cause++) {
			last = READ_ONCE(spans[path][cause].last);
			if (last != GPUIO_ONGOING)
				ended = max(ended, last);
		}
	}
	return ended;
}
