// SPDX-License-Identifier: GPL-2.0
/* --compare: what changed between two saved runs. */
#include <stdlib.h>
#include <string.h>

#include "common/layout.h"
#include "compare_inquiry.h"
#include "explain.h"
#include "json_stream.h"
#include "origin.h"
#include "print.h"
#include "runs.h"

#define LINE		"%-28s %14s %14s"
#define NOT_MEASURED	"not measured"
#define NOT_SAVED	"not saved"

static const char *const titles[SIDES] = { "Before", "After" };

/**
 * struct figure - One side of a line
 * @value: unless @lack
 * @lack: why there is none, or NULL
 * @partial: some of it may have been missed
 */
struct figure {
	double value;
	const char *lack;
	bool partial;
};

/* What a line is about: a path, a reason or nothing; and a direction or GPUIO_ANY. */
struct subject {
	int which;
	int direction;
};

typedef struct figure figure_fn(const struct side *side, struct subject subject);
typedef struct text unit_fn(double value);

static struct text as_speed(double bytes)
{
	return text_of("%s/s", human_bytes(bytes).s);
}

static struct text as_time(double ns)
{
	return human_time(ns < 0x1p63 ? ns : 0x1p63);
}

static void print_cells(const char *label, const char *before, const char *after,
			const char *change)
{
	fprintf(out, LINE "%s%s\n", label, before, after, *change ? "  " : "", change);
}

static struct text change_text(double before, double after)
{
	if (before == after)
		return text_of("same");
	if (!before || !after)
		return text_of(after ? "new" : "gone");
	if (after >= 2 * before)
		return text_of("%.1f times", after / before);
	if (after < before / 100)
		return text_of("1/%.0f", before / after);
	return text_of("%+.1f%%", 100 * (after - before) / before);
}

/* It is left out if neither side has anything. */
static void print_line(const struct side *sides, const char *label, figure_fn *fn,
		       struct subject subject, unit_fn *unit)
{
	struct figure figures[SIDES];
	struct text cells[SIDES], change = { };
	bool exact = true;

	for (int i = 0; i < SIDES; i++) {
		figures[i] = fn(&sides[i], subject);
		cells[i] = figures[i].lack ? text_of("%s", figures[i].lack) :
			   text_of("%s%s", figures[i].partial ? "~" : "", unit(figures[i].value).s);
		exact &= !figures[i].lack && !figures[i].partial;
	}
	if (exact)
		change = change_text(figures[BEFORE].value, figures[AFTER].value);
	if (figures[BEFORE].value || figures[AFTER].value)
		print_cells(label, cells[BEFORE].s, cells[AFTER].s, change.s);
}

/* The path may be GPUIO_ANY, for all of the libraries' that never overlap. */
static struct gpuio_counters sum_of(const struct report *report, struct subject subject)
{
	struct gpuio_counters sum = { };

	for (int path = 0; path < PATHS; path++) {
		struct gpuio_counters part = report_sum(report, path, subject.direction);

		if (subject.which == GPUIO_ANY || subject.which == path)
			gpuio_add(&sum, &part);
	}
	return sum;
}

static struct figure measured(const struct report *report, int which, double value)
{
	struct figure figure = { value, NOT_MEASURED };

	for (int path = 0; path < PATHS; path++) {
		if (which != GPUIO_ANY && which != path)
			continue;
		if (report_measures(report, path))
			figure.lack = NULL;
		figure.partial |= report_coverage(report, path).state !=
				  GPUIO_ACCT_COVERAGE_STATE_COMPLETE;
	}
	return figure;
}

static struct figure bytes_of(const struct side *side, struct subject subject)
{
	return measured(&side->report, subject.which, sum_of(&side->report, subject).bytes);
}

static struct figure errors_of(const struct side *side, struct subject subject)
{
	return measured(&side->report, subject.which, sum_of(&side->report, subject).errors +
			report_sum(&side->report, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).errors);
}

static struct figure speed_of(const struct side *side, struct subject subject)
{
	struct gpuio_counters sum = sum_of(&side->report, subject);
	struct figure figure = measured(&side->report, subject.which,
					per_second(&side->report, &sum, sum.bytes));

	if (!figure.lack && !figure.value)
		figure.lack = sum.bytes ? NOT_SAVED : "-";
	return figure;
}

static struct figure latency_of(const struct side *side, struct subject subject)
{
	struct gpuio_counters sum = sum_of(&side->report, subject);

	if (!sum.ops || !sum.latency_sum)
		return (struct figure){ .lack = sum.ops ? NOT_SAVED : "-" };
	return measured(&side->report, subject.which, (double)sum.latency_sum / sum.ops);
}

static struct figure p99_of(const struct side *side, struct subject subject)
{
	uint64_t p99 = report_summary(&side->report, side->last->view.status).p99;
	uint64_t ops = sum_of(&side->report, subject).ops;

	if (!p99)
		return (struct figure){ .lack = ops ? NOT_SAVED : "-" };
	return measured(&side->report, subject.which, p99);
}

static struct figure past_library(const struct report *report, double value)
{
	int state = report_coverage(report, GPUIO_ACCT_PATH_BYPASS).state;

	return (struct figure){
		value, state == GPUIO_ACCT_COVERAGE_STATE_NONE ? "not counted" : NULL,
		state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE,
	};
}

static struct figure bypass_of(const struct side *side, struct subject subject)
{
	return past_library(&side->report,
			    report_sum(&side->report, subject.which, subject.direction).bytes);
}

static struct figure all_bytes_of(const struct side *side, struct subject subject)
{
	struct figure figure = bytes_of(side, subject), bypass;

	subject.which = GPUIO_ACCT_PATH_BYPASS;
	bypass = bypass_of(side, subject);
	figure.value += bypass.value;
	return figure;
}

static struct figure refusals_of(const struct side *side, struct subject subject)
{
	struct figure figure = { report_refusals(&side->report) };
	int state = report_coverage(&side->report, subject.which).state;

	figure.lack = state == GPUIO_ACCT_COVERAGE_STATE_NONE ? NOT_MEASURED : NULL;
	figure.partial = state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE;
	return figure;
}

static struct figure reason_of(const struct side *side, struct subject subject)
{
	struct gpuio_filter filter = report_filter(&side->report, GPUIO_ACCT_PATH_FALLBACK,
						   subject.direction);

	filter.reason = subject.which;
	return measured(&side->report, filter.path,
			gpuio_sum(side->report.rows.routes, &filter).bytes);
}

static void print_share(const struct side *sides)
{
	struct text cells[SIDES], change = { };
	double percent[SIDES];
	bool known = true, exact = true;

	for (int i = 0; i < SIDES; i++) {
		struct share share = report_share(&sides[i].report);

		if (share.unknown || !share.total)
			cells[i] = text_of(share.unknown ? "unknown" : "-");
		else
			cells[i] = text_of("%s%s", share_is_exact(share) ? "" : "~",
					   human_percent(share.fast, share.total).s);
		known &= share.total && !share.unknown;
		exact &= share_is_exact(share);
		percent[i] = share.total ? 100.0 * share.fast / share.total : 0;
	}
	if (known)
		change = percent[AFTER] == percent[BEFORE] ? text_of("same") :
			 text_of("%s%+.1f points", exact ? "" : "~",
				 percent[AFTER] - percent[BEFORE]);
	print_cells("Fastpath share", cells[BEFORE].s, cells[AFTER].s, change.s);
}

static void print_transfers(const struct side *sides, int direction)
{
	struct subject all = { GPUIO_ANY, direction };

	print_line(sides, direction ? "Written" : "Read", all_bytes_of, all, human_bytes);
	for (int path = 0; path < PATHS; path++)
		print_line(sides, text_of("  %s", gpuio_name(GPUIO_NAMES_PATH, path)).s, bytes_of,
			   (struct subject){ path, direction }, human_bytes);
	print_line(sides, "  bypass", bypass_of,
		   (struct subject){ GPUIO_ACCT_PATH_BYPASS, direction }, human_bytes);
	print_line(sides, "  throughput", speed_of, all, as_speed);
	print_line(sides, "  mean latency", latency_of, all, as_time);
}

static void print_figures(const struct side *sides)
{
	struct subject all = { GPUIO_ANY, GPUIO_ANY };

	fputc('\n', out);
	print_cells("", titles[BEFORE], titles[AFTER], "Change");
	print_share(sides);
	for (int direction = 0; direction < DIRECTIONS; direction++)
		print_transfers(sides, direction);
	if (p99_of(&sides[BEFORE], all).lack && p99_of(&sides[AFTER], all).lack)
		print_cells("p99 latency", p99_of(&sides[BEFORE], all).lack,
			    p99_of(&sides[AFTER], all).lack, "");
	print_line(sides, "p99 latency", p99_of, all, as_time);
	print_line(sides, "Errors", errors_of, all, human_count);
	print_line(sides, "Refused by the library", refusals_of,
		   (struct subject){ GPUIO_ACCT_PATH_CALL }, human_count);
}

static void print_reasons(const struct side *sides)
{
	struct gpuio_row *both = NULL, *ranked;

	for (int i = 0; i < SIDES; i++) {
		struct gpuio_row *reasons = report_reasons(&sides[i].report, 0);

		for (const struct gpuio_row *row = reasons; row; row = row->next)
			if (row->counters.bytes)
				rows_add(&both, row);
		rows_free(reasons);
	}
	ranked = rows_group(both, (struct gpuio_filter)GPUIO_FILTER_ANY, BY_REASON);
	if (ranked)
		fputs("\nWhy it fell back\n", out);
	for (const struct gpuio_row *row = ranked; row; row = row->next)
		print_line(sides, text_of("  %s", gpuio_name(GPUIO_NAMES_REASON, row->reason)).s,
			   reason_of, (struct subject){ row->reason, GPUIO_ANY }, human_bytes);
	rows_free(both);
	rows_free(ranked);
}

static void print_side(const struct side *side, const char *title)
{
	char *origin = origin_of(side->last);

	fputc('\n', out);
	fprintf(out, "%s: %s\n", title, safe(side->name));
	paragraph(out, 4, "Saved %s", origin);
	text_subject(&side->last->view, &side->last->report);
	if (side->report.interval)
		fprintf(out, "Intervals over %s; throughput counts their idle time too\n",
			human_time(side->report.interval).s);
	free(origin);
}

static void print_comparison(const struct side *sides, bool all_files)
{
	for (int i = 0; i < SIDES; i++)
		paragraph(out, 2, "Fastpath share %s: %s", i == BEFORE ? "before" : "after",
			  text_share(&sides[i].last->view, &sides[i].report).s);
	print_figures(sides);
	print_reasons(sides);
	compare_causes(sides);
	compare_files(sides, all_files);
	for (int i = 0; i < SIDES; i++)
		print_side(&sides[i], titles[i]);
}

static int take_document(struct document *document, void *arg)
{
	struct run *run = arg;
	int status;

	if (document->kind != DOCUMENT_LOST && run_continues(run, document))
		return run_add(run, document);
	status = complain(STATUS_OTHER, "%s: %s, but --compare takes one run from each file; %s",
			  document->where,
			  document->kind == DOCUMENT_LOST ? "this is no report" :
							    "another run begins",
			  "pick one with jq or tail -n 1");
	document_free(document);
	return status;
}

int run_compare(const struct options *options)
{
	struct side sides[SIDES];
	struct run runs[SIDES] = { };
	int status = STATUS_FINE;

	if (!strcmp(options->operands[BEFORE], "-") && !strcmp(options->operands[AFTER], "-"))
		return complain(STATUS_USAGE, "only one of BEFORE and AFTER can be standard input");
	for (int i = 0; i < SIDES && !status; i++) {
		const char *path = options->operands[i];

		status = output_spares(options, path) ?:
			 documents_read(path, take_document, &runs[i]);
		if (!status)
			sides[i] = (struct side){
				json_stream_name(path), runs[i].last, run_whole(&runs[i])
			};
	}
	status = status ?: output_open(options, 0);
	if (!status)
		print_comparison(sides, options->files);
	for (int i = 0; i < SIDES; i++)
		run_clear(&runs[i]);
	return status;
}
