// SPDX-License-Identifier: GPL-2.0
#include "bypass.h"

/* A read that misses the cache is in two rows, and reading ahead in only one. */
static struct bypass bypass_on(const struct report *report, uint32_t device)
{
	struct gpuio_filter filter = report_filter(report, GPUIO_ANY, GPUIO_ANY);
	uint64_t taken = 0, fetched = 0;
	struct bypass bypass = { };

	for (const struct gpuio_row *row = report->rows.bypass; row; row = row->next) {
		if (row->device != device || !gpuio_match(row, &filter))
			continue;
		if (row->path == GPUIO_ACCT_PATH_CACHE)
			taken += row->counters.bytes;
		if (row->path != GPUIO_ACCT_PATH_BYPASS ||
		    (unsigned int)row->direction >= DIRECTIONS)
			continue;
		gpuio_add(&bypass.moved[row->direction], &row->counters);
		if (row->direction == GPUIO_ACCT_DIRECTION_READ &&
		    row->reason == GPUIO_ACCT_REASON_BUFFERED)
			fetched += row->counters.bytes;
	}
	bypass.cached = taken > fetched ? taken - fetched : 0;
	return bypass;
}

/* The row of a device that has its filesystem's type, if any has; a bio tells none. */
static const struct gpuio_row *first_of(const struct gpuio_row *rows, uint32_t device)
{
	const struct gpuio_row *first = NULL;

	for (; rows; rows = rows->next)
		if (rows->device == device &&
		    (!first || (!*first->filesystem && *rows->filesystem)))
			first = rows;
	return first;
}

struct gpuio_row *report_bypassed_storage(const struct report *report)
{
	struct gpuio_row *unranked = NULL, *ranked;

	for (const struct gpuio_row *row = report->rows.bypass; row; row = row->next) {
		struct gpuio_row storage = *row;

		if (first_of(report->rows.bypass, row->device) != row)
			continue;
		storage.counters = (struct gpuio_counters){
			.bytes = bypass_bytes(bypass_on(report, row->device)),
		};
		rows_add(&unranked, &storage);
	}
	ranked = rows_group(unranked, (struct gpuio_filter)GPUIO_FILTER_ANY, BY_STORAGE);
	rows_free(unranked);
	return ranked;
}

struct bypass report_bypass(const struct report *report, const struct gpuio_row *storage)
{
	struct bypass sum = { };

	if (storage)
		return bypass_on(report, storage->device);
	for (const struct gpuio_row *row = report->rows.bypass; row; row = row->next) {
		struct bypass part;

		if (first_of(report->rows.bypass, row->device) != row)
			continue;
		part = bypass_on(report, row->device);
		for (int direction = 0; direction < DIRECTIONS; direction++)
			gpuio_add(&sum.moved[direction], &part.moved[direction]);
		sum.cached += part.cached;
	}
	return sum;
}

bool report_is_mostly_bypass(const struct report *report)
{
	uint64_t past = bypass_bytes(report_bypass(report, NULL)), through = 0;

	for (int path = 0; path < PATHS; path++)
		through += report_sum(report, path, GPUIO_ANY).bytes;
	return past > through && (past >= ODDS_AND_ENDS || report->storage);
}
