/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A report in one line, for lists, --interval and --top. The columns have fixed widths, since
 * lines that are printed at different times must fit together.
 */
#ifndef RENDER_LINE_H
#define RENDER_LINE_H

#include "report/share.h"

#define LABEL_WIDTH 23

/**
 * struct summary - What a line shows
 * @sum: of all bytes, by direction
 * @both: of both directions
 * @share: on the fastpath
 * @p99: of latency without bypass, or 0
 * @reason: the main one for the fallback, or ""; it is the report's text
 * @advice: the kind of the first piece, or ""; likewise
 * @waited: the share of the time that I/O took, in percent; negative if it is not known
 * @seconds: the interval, or 1 for totals
 * @measured: some path was
 * @refused: report_refusals() has some
 */
struct summary {
	struct gpuio_counters sum[DIRECTIONS];
	struct gpuio_counters both;
	struct share share;
	uint64_t p99;
	const char *reason;
	const char *advice;
	double waited;
	double seconds;
	bool measured;
	bool refused;
};

struct summary summary_of(const struct report *report);

/**
 * struct column - Of those lines
 * @title: for totals, and for rates
 * @width: with the space before it; negative to align left
 * @cell: the text
 * @key: what to sort by; NULL for the text
 */
struct column {
	const char *title[2];
	int width;
	struct text (*cell)(const struct summary *summary);
	double (*key)(const struct summary *summary);
};

/* A list has room for the first of them, and --top on a wide screen for all. */
enum { LIST_COLUMNS = 7, COLUMN_COUNT = 9 };
extern const struct column columns[COLUMN_COUNT];

/* A label is cut or padded to @width. @count columns follow. */
struct text line_heading(const char *label, int width, bool rates, int count);
struct text line_of(const char *label, int width, const struct summary *summary, int count);

#endif
