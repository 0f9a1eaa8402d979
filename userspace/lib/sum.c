// SPDX-License-Identifier: MIT
/* Arithmetic on rows. */
#include <string.h>

#include "gpuio.h"
#include "spec.h"

/* The path whose coverage and gaps speak for @path. */
static int covered_by(int path)
{
	switch (path) {
	case GPUIO_ACCT_PATH_FASTPATH:
		return path;
	case GPUIO_ACCT_PATH_CALL:
	case GPUIO_ACCT_PATH_BATCH:
		return GPUIO_ACCT_PATH_CALL;
	case GPUIO_ACCT_PATH_BYPASS:
	case GPUIO_ACCT_PATH_CACHE:
		return GPUIO_ACCT_PATH_BYPASS;
	default:
		return GPUIO_ACCT_PATH_FALLBACK;
	}
}

const struct gpuio_coverage *gpuio_coverage(const struct gpuio_record *record, int path)
{
	path = covered_by(path);
	if (path == GPUIO_ACCT_PATH_CALL)
		return &record->call_coverage;
	return path == GPUIO_ACCT_PATH_BYPASS ? &record->bypass_coverage : &record->coverage[path];
}

struct gpuio_coverage gpuio_coverage_since(const struct gpuio_record *record, int path,
					   uint64_t time)
{
	const struct gpuio_coverage *lifetime = gpuio_coverage(record, path);
	struct gpuio_coverage coverage = *lifetime;
	uint64_t ended = 0;

	if (lifetime->state != GPUIO_ACCT_COVERAGE_STATE_PARTIAL)
		return coverage;
	for (const struct gpuio_gap *gap = record->gaps; gap; gap = gap->next) {
		if (gap->path != covered_by(path))
			continue;
		if (gap->until >= time) {
			coverage.cause = gap->cause;
			coverage.since = coverage.since > time ? coverage.since : time;
			return coverage;
		}
		ended = gap->until > ended ? gap->until : ended;
	}
	if (ended)
		coverage = (struct gpuio_coverage){
			GPUIO_ACCT_COVERAGE_STATE_COMPLETE, GPUIO_NONE, ended
		};
	return coverage;
}

static bool selects(int wanted, int value)
{
	return wanted == GPUIO_ANY || wanted == value;
}

bool gpuio_match(const struct gpuio_row *row, const struct gpuio_filter *filter)
{
	return selects(filter->path, row->path) && selects(filter->source, row->source) &&
	       selects(filter->direction, row->direction) && selects(filter->gpu, row->gpu) &&
	       selects(filter->event, row->event) && selects(filter->reason, row->reason);
}

static uint64_t merge_sum(uint64_t a, uint64_t b)
{
	return a + b;
}

static uint64_t merge_greatest(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Zero stands for none. */
static uint64_t merge_least(uint64_t a, uint64_t b)
{
	return b && (!a || b < a) ? b : a;
}

void gpuio_add(struct gpuio_counters *sum, const struct gpuio_counters *part)
{
	GPUIO_COUNTERS_MERGE(sum, part);
}

struct gpuio_counters gpuio_sum(const struct gpuio_row *rows, const struct gpuio_filter *filter)
{
	struct gpuio_counters sum = { 0 };

	for (; rows; rows = rows->next)
		if (gpuio_match(rows, filter))
			gpuio_add(&sum, &rows->counters);
	return sum;
}

void gpuio_sum_hist(const struct gpuio_row *rows, const struct gpuio_filter *filter,
		    enum gpuio_histogram which, uint64_t *counts)
{
	memset(counts, 0, GPUIO_MAX_BUCKETS * sizeof(*counts));
	for (; rows; rows = rows->next)
		if (gpuio_match(rows, filter))
			for (unsigned int i = 0; i < rows->hist[which].count; i++)
				counts[i] += rows->hist[which].value[i];
}

uint64_t gpuio_percentile(const struct gpuio_buckets *edges, const uint64_t *counts,
			  double percent)
{
	double total = 0, below = 0, rank, into;
	unsigned int found = 0;
	uint64_t width;

	for (unsigned int i = 0; i < edges->count; i++)
		total += counts[i];
	if (!total)
		return 0;
	rank = percent > 0 ? total * percent / 100 : 0;
	for (unsigned int i = 0; i < edges->count; i++) {
		if (!counts[i])
			continue;
		found = i;
		below += counts[i];
		if (below >= rank)
			break;
	}
	if (found + 1 == edges->count || edges->value[found + 1] <= edges->value[found])
		return edges->value[found];
	width = edges->value[found + 1] - edges->value[found];
	into = width * (1 - (below - rank) / counts[found]);
	if (into <= 0)
		return edges->value[found];
	return edges->value[found] + (into < width - 1 ? (uint64_t)into : width - 1);
}
