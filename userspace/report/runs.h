/* SPDX-License-Identifier: MIT */
/* Groups reports into runs, each of which can be judged or compared as a whole. */
#ifndef REPORT_RUNS_H
#define REPORT_RUNS_H

#include "document.h"

/**
 * struct run - A report, or the intervals of one subject with any totals that follow them
 * @next: private
 * @report: the totals or, without those, the sum of the intervals
 * @number: how many runs began before it
 * @line: of its last report
 * @intervals: how many it has
 * @missing: the time between them that none covers, in ns
 */
struct run {
	struct run *next;
	struct json_object *report;
	uint64_t number;
	size_t line;
	uint64_t intervals;
	uint64_t missing;
};

/**
 * struct runs - Those of a file, in which several logs may be mixed. It starts out as zeros.
 * @open: by subject, the logs that may go on
 * @ended: a queue
 * @last: its end
 * @count: of all that have begun
 */
struct runs {
	struct lh_table *open;
	struct run *ended;
	struct run *last;
	uint64_t count;
};

/* What tells its subject from any other, for free(). */
char *report_subject(struct json_object *report);

/* Why runs_add() can fail. */
#define RUNS_FAULT "the intervals add up to too much to count, or are of too many subjects"

/*
 * An interval that begins before the last one of its subject ended starts another run, so that a
 * log which is in a file twice is not counted double.
 * Return: the run that @report is now part of, until the next call; or NULL.
 */
const struct run *runs_add(struct runs *runs, struct json_object *report, size_t line);

/* End the logs that are still open. */
void runs_end(struct runs *runs);

/* The next run that has ended, for run_free(); or NULL. A sum has been judged anew. */
struct run *runs_take(struct runs *runs);
void run_free(struct run *run);

void runs_free(struct runs *runs);

#endif
