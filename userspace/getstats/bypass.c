// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "bypass.h"

#define ODDS_AND_ENDS	(256 << 10)

struct gpuio_row *report_bypassed_storage(const struct report *report)
{
	return rows_group(report->rows.bypass, report_filter(report, GPUIO_ANY, GPUIO_ANY),
			  BY_STORAGE);
}

static bool is_on(const struct gpuio_row *row, const struct gpuio_row *storage)
{
	return !storage ||
	       (row->device == storage->device && !strcmp(row->filesystem, storage->filesystem));
}

struct bypass report_bypass(const struct report *report, const struct gpuio_row *storage)
{
	struct gpuio_filter filter = report_filter(report, GPUIO_ANY, GPUIO_ANY);
	struct bypass bypass = { };

	for (const struct gpuio_row *row = report->rows.bypass; row; row = row->next) {
		if (!gpuio_match(row, &filter) || !is_on(row, storage))
			continue;
		if (row->path == GPUIO_ACCT_PATH_CACHE)
			bypass.cached += row->counters.bytes;
		else if ((unsigned int)row->direction < DIRECTIONS)
			gpuio_add(&bypass.moved[row->direction], &row->counters);
	}
	return bypass;
}

bool report_is_blank(const struct report *report)
{
	struct gpuio_counters bypass = report_sum(report, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY);

	return report_is_idle(report) && !report_refusals(report) && !bypass.errors &&
	       bypass.bytes < (report->storage ? 1 : ODDS_AND_ENDS);
}
