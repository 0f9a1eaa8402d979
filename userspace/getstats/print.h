/* SPDX-License-Identifier: GPL-2.0 */
/* The forms of output. All of it goes to @out. */
#ifndef GETSTATS_PRINT_H
#define GETSTATS_PRINT_H

#include "collect.h"
#include "common/format.h"

/**
 * struct printer - A form of output
 * @totals: the view's scope, with its members
 * @rates: the same over the last interval, which is the @index'th
 * @ended: a process that has exited or a cgroup that was removed
 * @lost: the number of such records that were missed so far
 */
struct printer {
	void (*totals)(const struct view *view, const struct report *report);
	void (*rates)(const struct view *view, uint64_t index);
	void (*ended)(const struct view *view, const struct report *report);
	void (*lost)(uint64_t count);
};

extern const struct printer text_printer, json_printer, csv_printer;

static inline const struct printer *printer_of(const struct view *view)
{
	if (view->options->csv)
		return &csv_printer;
	return view->options->json ? &json_printer : &text_printer;
}

/* What json_printer writes for totals or rates, and for an end. For json_object_put(). */
struct json_object *json_of_view(const struct view *view, const struct report *report);
struct json_object *json_of_end(const struct view *view, const struct report *report);

/* Print the rows of such an object, and before the first ones the heading. */
void csv_print(struct json_object *json);

/* Complete @parent's "bypass", which has been put as any other path is. */
void json_bypass(struct json_object *parent, const struct report *report);

/* Parts of the text report. */
struct text text_share(const struct view *view, const struct report *report);
void text_subject(const struct view *view, const struct report *report);
void text_transfers(const struct report *report);
void text_bypass(const struct view *view, const struct report *report);
void text_coverage(const struct view *view, const struct report *report);
void text_present_coverage(const struct view *view);
/* Tell of a gap in the first interval that it touches. Returns whether there was one. */
bool text_new_gaps(const struct view *view, const struct report *report);
void text_histograms(const struct view *view, const struct report *report);
void text_routes(const struct view *view, const struct report *report);
void text_events(const struct report *report);
void text_errors(const struct report *report);
void text_reasons(const struct report *report, bool all);
void text_refusals(const struct report *report, bool all);
void text_files(const struct report *report, bool all);

/* The gist of those last four, for an exit record. */
void text_causes(const struct report *report);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#define LABEL_WIDTH 23

/**
 * struct column - A column of the tables that have one line for each report
 * @title: for totals, and for rates
 * @width: with the space before it; negative to align left
 * @cell: the text
 * @key: what to sort by
 */
struct column {
	const char *title[2];
	int width;
	struct text (*cell)(const struct summary *summary);
	double (*key)(const struct summary *summary);
};

enum { COLUMN_COUNT = 7 };
extern const struct column columns[COLUMN_COUNT];

/* The lines of those tables. A label is cut or padded to @width. */
struct text line_heading(const char *label, int width, bool rates);
struct text line_of(const char *label, int width, const struct summary *summary);
struct text label_of_task(const struct gpuio_record *task);
struct text label_of_gpu(const struct view *view, int gpu);

/* "cuFile" or "hipFile", by the machine's GPUs. */
const char *library_name(const struct view *view);

/* The local time of day at one of the module's times. */
struct text time_of_day(const struct view *view, uint64_t time);

#endif
