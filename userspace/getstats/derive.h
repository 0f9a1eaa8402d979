/* SPDX-License-Identifier: GPL-2.0 */
/* From rows of raw counters to the figures that reports show. Nothing here does I/O. */
#ifndef GETSTATS_DERIVE_H
#define GETSTATS_DERIVE_H

#include "gpuio.h"

/**
 * struct counter - A member of &struct gpuio_counters
 * @name: in JSON
 * @offset: of the member
 * @kind: how it behaves over an interval
 */
struct counter {
	const char *name;
	size_t offset;
	enum { COUNTER_SUM, COUNTER_GAUGE, COUNTER_EXTREME } kind;
};

/* Ends with an entry without a name. */
extern const struct counter counters[];

static inline uint64_t *counter_in(struct gpuio_counters *all, const struct counter *counter)
{
	return (uint64_t *)((char *)all + counter->offset);
}

struct rows {
	struct gpuio_row *stats;
	struct gpuio_row *routes;
	struct gpuio_row *events;
	struct gpuio_row *bypass;
	struct gpuio_row *bypass_stats;
	/* In a report on some GPUs: routes and bypass of no known GPU that the above lack. */
	struct gpuio_row *unassigned;
	/* After rows_on_storage(): the routes whose storage is not known. */
	struct gpuio_row *unplaced;
};

#define GPU_SET_SIZE 64

/* Several GPUs, by number, and whether I/O of no known GPU belongs too. All zeros is every GPU. */
struct gpu_set {
	uint64_t numbers;
	bool unknown;
};

static inline bool gpu_set_has(struct gpu_set set, int gpu)
{
	return !set.numbers ||
	       (gpu < 0 ? set.unknown : gpu < GPU_SET_SIZE && set.numbers >> gpu & 1);
}

/* In JSON. */
extern const char *const scope_names[GPUIO_WATCH + 1];

static inline bool scope_is_task(enum gpuio_scope scope)
{
	return scope != GPUIO_SYSTEM && scope != GPUIO_GPU && scope != GPUIO_CGROUP;
}

/**
 * struct report - The I/O of one scope, in all or over an interval
 * @scope: what @record is
 * @record: its identity and coverage
 * @rows: its totals, or their change
 * @gpu: the rows that count: a GPU's, GPUIO_NONE or GPUIO_ANY
 * @interval: in ns if @rows are a change, or else 0
 * @inquiry: into its causes, or NULL
 * @from: gaps that ended before this time did not touch @rows
 * @storage: the device that @rows were narrowed to, which leaves them without times; or 0
 * @made_good: refusals of files that the library served after all
 * @saved: if it was read from a file; or else NULL
 * @p99: of latency as it was saved, for want of histograms; or 0
 * @gpus: those that @rows were narrowed to
 */
struct report {
	enum gpuio_scope scope;
	const struct gpuio_record *record;
	struct rows rows;
	int gpu;
	uint64_t interval;
	const struct inquiry *inquiry;
	uint64_t from;
	uint32_t storage;
	uint64_t made_good;
	const struct saved *saved;
	uint64_t p99;
	struct gpu_set gpus;
};

/* The paths in &rows.stats that never overlap. With bypass, they hold every byte once. */
#define PATHS		(GPUIO_ACCT_PATH_UNCLASSIFIED + 1)
#define DIRECTIONS	(GPUIO_ACCT_DIRECTION_WRITE + 1)

/* A read from the page cache is bypass like any other. */
static inline int path_of_bytes(const struct gpuio_row *row)
{
	return row->path == GPUIO_ACCT_PATH_CACHE ? GPUIO_ACCT_PATH_BYPASS : row->path;
}

/* Members of a row that rows_group() can tell apart. */
enum {
	BY_PATH = 1 << 0,
	BY_SOURCE = 1 << 1,
	BY_DIRECTION = 1 << 2,
	BY_GPU = 1 << 3,
	BY_EVENT = 1 << 4,
	BY_REASON = 1 << 5,
	BY_ERROR = 1 << 6,
	BY_STORAGE = 1 << 7,
	BY_ALL = (1 << 8) - 1,
};

/**
 * rows_group() - Add up the rows that are alike
 * @rows: a list
 * @filter: which of them
 * @by: BY_* flags; other members of the result are unset
 *
 * Return: a new list for rows_free(), by falling bytes, errors and ops.
 */
struct gpuio_row *rows_group(const struct gpuio_row *rows, struct gpuio_filter filter, int by);
void rows_free(struct gpuio_row *rows);

/* The row that counts the same as @key, or NULL. */
struct gpuio_row *rows_find(struct gpuio_row *rows, const struct gpuio_row *key);

/* Add @row to its like in a list for rows_free(). */
void rows_add(struct gpuio_row **rows, const struct gpuio_row *row);

struct rows rows_of(const struct gpuio_record *record);

/**
 * change_between() - Subtract an earlier reading
 * @before: the earlier one; no rows if there was none
 * @after: the later one
 *
 * Return: new rows for change_free(). Gauges are those of @after, and extremes are 0.
 */
struct rows change_between(struct rows before, struct rows after);
void change_free(struct rows change);

/* The part of @rows that is known to be on a device, for change_free(). Events stay whole. */
struct rows rows_on_storage(struct rows rows, uint32_t device);

/* Add the part of @rows that is of @gpus, and the events of no GPU, to rows for change_free(). */
void rows_gather(struct rows *sum, struct rows rows, struct gpu_set gpus);

/* Add the routes and the bypass in @rows that are of no known GPU to @sum->unassigned. */
void rows_gather_unassigned(struct rows *sum, struct rows rows);

/* Rows of &rows.bypass in the manner of &rows.bypass_stats, without times; for rows_free(). */
struct gpuio_row *bypass_as_stats(const struct gpuio_row *rows);

bool is_gauge(int event);

/* The list that has a path's totals. That for GPUIO_ANY has all paths but bypass. */
static inline const struct gpuio_row *report_stats(const struct report *report, int path)
{
	return path == GPUIO_ACCT_PATH_BYPASS ? report->rows.bypass_stats : report->rows.stats;
}

/* The rows of a report on a path and in a direction. Either may be GPUIO_ANY. */
struct gpuio_filter report_filter(const struct report *report, int path, int direction);
struct gpuio_counters report_sum(const struct report *report, int path, int direction);
/* Every row of both lists. */
struct gpuio_counters report_sum_all(const struct report *report);
struct report report_of_gpu(const struct report *report, int gpu);

/* Whether it has nothing but bypass. */
bool report_is_idle(const struct report *report);

/* How often a call failed, whichever GPU the report is on. */
uint64_t report_failures(const struct report *report, int event);

/* How often a library would not start or take a file, which leaves a program to read it itself. */
uint64_t report_refusals(const struct report *report);

/**
 * report_reasons() - Rank the reasons for the fallback
 * @report: the report
 * @by: what to tell apart beside the reason
 *
 * Return: as rows_group().
 */
struct gpuio_row *report_reasons(const struct report *report, int by);

/* These too are as rows_group(). */
struct gpuio_row *report_routes(const struct report *report, int by);
/* The routes and the bypass that have errors. */
struct gpuio_row *report_failed_routes(const struct report *report, int by);
struct gpuio_row *report_events(const struct report *report);

bool counters_are_idle(const struct gpuio_counters *sum);
bool counters_outrank(const struct gpuio_counters *a, const struct gpuio_counters *b);

/**
 * per_second() - Make a rate by the wall clock
 * @report: gives the interval; without one, the time from the first transfer to the last counts
 * @sum: the transfers
 * @amount: their bytes or ops
 *
 * Return: the rate, or 0 if no time has passed.
 */
double per_second(const struct report *report, const struct gpuio_counters *sum, uint64_t amount);

/* What the vendors call bandwidth. It is too low by the number of transfers in flight. */
double bytes_per_latency(const struct gpuio_counters *sum);

/* gpuio_percentile(), but not above a known maximum. */
uint64_t latency_percentile(const struct gpuio_status *status, const uint64_t *counts,
			    const struct gpuio_counters *sum, double percent);

#endif
