/* SPDX-License-Identifier: GPL-2.0 */
/* Groups the documents of a file into runs, each of which can be judged or compared as a whole. */
#ifndef GETSTATS_RUNS_H
#define GETSTATS_RUNS_H

#include "document.h"

/**
 * struct run - A report, an exit record, or intervals in a row with any totals that follow them
 * @last: its last document so far, or NULL
 * @intervals: how many it has
 * @sum: of those; for run_whole()
 * @record: the identity and coverage of @sum
 * @gaps: of @record, one for each covered_path()
 *
 * It starts out as zeros.
 */
struct run {
	struct document *last;
	uint64_t intervals;
	struct report sum;
	struct gpuio_record record;
	struct gpuio_gap gaps[COVERAGES];
};

/* Whether run_add() may be given @document, which is not DOCUMENT_LOST. */
bool run_continues(const struct run *run, const struct document *document);

/* It takes @document over. Returns an exit status. */
int run_add(struct run *run, struct document *document);

/* The totals; or without those, the sum of the intervals, which tells no storage apart. */
struct report run_whole(const struct run *run);

/* It is then as new. */
void run_clear(struct run *run);

#endif
