// SPDX-License-Identifier: GPL-2.0
#include "restore.h"
#include "runs.h"

bool run_continues(const struct run *run, const struct document *document)
{
	if (!run->last)
		return true;
	return run->last->kind == DOCUMENT_RATES && document->kind != DOCUMENT_ENDED &&
	       same_subject(run->last, document);
}

/* Leaving storage out keeps the sum short, whatever the log holds. */
static void add_rows(struct gpuio_row **sum, const struct gpuio_row *rows, int gpu)
{
	for (; rows; rows = rows->next) {
		struct gpuio_row row = *rows;

		row.gpu = gpu;
		row.source = GPUIO_NONE;
		row.error = 0;
		row.device = 0;
		*row.filesystem = '\0';
		rows_add(sum, &row);
	}
}

/* A path that was measured in some intervals and not in others was partly measured. */
static void add_coverage(struct gpuio_coverage *sum, struct gpuio_coverage part)
{
	bool mixed = sum->state != part.state;

	if (part.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE &&
	    (sum->state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE ||
	     sum->cause == GPUIO_ACCT_CAUSE_OVERLAP))
		*sum = part;
	if (mixed)
		sum->state = GPUIO_ACCT_COVERAGE_STATE_PARTIAL;
}

static void add_gaps(struct run *run, const struct report *part, int index)
{
	int path = covered_path(index);
	struct gpuio_coverage coverage = report_coverage(part, path);
	struct gpuio_coverage *sum = record_coverage(&run->record, path);
	struct gpuio_gap *gap = &run->gaps[index];

	if (run->intervals == 1) {
		*sum = coverage;
		*gap = (struct gpuio_gap){ run->record.gaps, path, .until = UINT64_MAX };
		run->record.gaps = gap;
	}
	add_coverage(sum, coverage);
	gap->cause = sum->cause;
	if (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		gap->bytes_max = add_limits(gap->bytes_max, report_gaps(part, path).bytes_max);
}

static int add_interval(struct run *run, const struct report *part)
{
	struct report *sum = &run->sum;

	if (!run->intervals++)
		*sum = (struct report){
			.scope = part->scope,
			.gpu = part->gpu,
			.storage = part->storage,
		};
	sum->interval += part->interval;
	for (int i = 0; i < COVERAGES; i++)
		add_gaps(run, part, i);
	add_rows(&sum->rows.stats, part->rows.stats, own_gpu(sum));
	add_rows(&sum->rows.routes, part->rows.routes, own_gpu(sum));
	add_rows(&sum->rows.events, part->rows.events, own_gpu(sum));
	add_rows(&sum->rows.bypass, part->rows.bypass, own_gpu(sum));
	add_rows(&sum->rows.bypass_stats, part->rows.bypass_stats, own_gpu(sum));
	add_rows(&sum->rows.unplaced, part->rows.unplaced, own_gpu(sum));
	if (sum->interval > MAX_FIGURE || report_sum_all(sum).bytes > MAX_FIGURE)
		return complain(STATUS_OTHER, "%s: the intervals add up to too much to count",
				run->last->where);
	return STATUS_FINE;
}

int run_add(struct run *run, struct document *document)
{
	document_free(run->last);
	run->last = document;
	if (document->kind != DOCUMENT_RATES)
		return STATUS_FINE;
	return add_interval(run, &document->report);
}

struct report run_whole(const struct run *run)
{
	struct report sum = run->sum;

	if (run->last->kind != DOCUMENT_RATES)
		return run->last->report;
	sum.record = &run->record;
	/* Percentiles cannot be added up, though histograms can. */
	sum.p99 = run->intervals == 1 ? run->last->report.p99 : 0;
	return sum;
}

void run_clear(struct run *run)
{
	document_free(run->last);
	change_free(run->sum.rows);
	*run = (struct run){ };
}
