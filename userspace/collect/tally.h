/* SPDX-License-Identifier: GPL-2.0 */
/* The module's rows on one subject, from which its report is made. Nothing here does I/O. */
#ifndef COLLECT_TALLY_H
#define COLLECT_TALLY_H

#include "report/figures.h"
#include "rows.h"

/**
 * struct tally - The I/O of one scope, in all or over some time
 * @scope: what @record is
 * @record: its identity and coverage
 * @rows: its totals, or their change
 * @gpu: the rows that count: a GPU's, GPUIO_NONE or GPUIO_ANY
 * @span: in ns if @rows are a change, or else 0
 * @from: gaps that ended before this time did not touch @rows
 * @storage: the device that @rows were narrowed to, which leaves them without times; or 0
 * @gpus: those that @rows were narrowed to
 */
struct tally {
	enum gpuio_scope scope;
	const struct gpuio_record *record;
	struct rows rows;
	int gpu;
	uint64_t span;
	uint64_t from;
	uint32_t storage;
	struct gpu_set gpus;
};

static inline bool scope_is_task(enum gpuio_scope scope)
{
	return scope != GPUIO_SYSTEM && scope != GPUIO_GPU && scope != GPUIO_CGROUP;
}

/* The list that has a path's totals. That for GPUIO_ANY has all paths but bypass. */
static inline const struct gpuio_row *tally_stats(const struct tally *tally, int path)
{
	return path == GPUIO_ACCT_PATH_BYPASS ? tally->rows.bypass_stats : tally->rows.stats;
}

/* The rows on a path and in a direction. Either may be GPUIO_ANY. */
struct gpuio_filter tally_filter(const struct tally *tally, int path, int direction);
struct gpuio_counters tally_sum(const struct tally *tally, int path, int direction);
/* Every row of both lists. */
struct gpuio_counters tally_sum_all(const struct tally *tally);
struct tally tally_of_gpu(const struct tally *tally, int gpu);

/* Whether it has nothing but bypass. */
bool tally_is_idle(const struct tally *tally);

/* How often a call failed, whichever GPU the tally is on. */
uint64_t tally_failures(const struct tally *tally, int event);

/* How often a library would not start or take a file, which leaves a program to read it itself. */
uint64_t tally_refusals(const struct tally *tally);

/* Whether anything fell back, failed or was refused. */
bool tally_has_trouble(const struct tally *tally);

/* As share_has_much_bypass(). */
bool tally_has_much_bypass(const struct tally *tally);

/* As rows_group(). */
struct gpuio_row *tally_routes(const struct tally *tally, int by);

#endif
