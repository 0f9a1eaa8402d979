/* SPDX-License-Identifier: GPL-2.0 */
/* Counting for a file. It is inline, since each read and write does it. */
#ifndef GPUIO_FILE_COUNT_H
#define GPUIO_FILE_COUNT_H

#include "acct/files.h"
#include "acct/lock.h"
#include "acct/row_add.h"
#include "base/memory.h"

static inline enum gpuio_tally gpuio_tally_of(unsigned int path)
{
	return path == GPUIO_ACCT_PATH_BYPASS ? GPUIO_TALLY_BYPASS_BYTES :
	       path == GPUIO_ACCT_PATH_FASTPATH ? GPUIO_TALLY_FAST_BYTES : GPUIO_TALLY_SLOW_BYTES;
}

/*
 * The file is locked, as in all that follows. @key is a route, with the errno of a failure.
 * @path repeats its. The file's first success is counted in that row, and in @route unless NULL.
 * Return: the row for it, or NULL.
 */
static __always_inline struct gpuio_row *gpuio_file_row(struct gpuio_file *file,
							struct gpuio_row *route,
							struct gpuio_key key, unsigned int path,
							bool failed)
{
	struct gpuio_row *row = file->ledger.newest;

	if (path == GPUIO_ACCT_PATH_BYPASS)
		key.what |= GPUIO_KEY_UNIT(kind).what * GPUIO_ROW_BYPASS;
	if (likely(gpuio_row_counts(row, key)))
		return row;
	row = gpuio_ledger_get(&file->ledger, key, GPUIO_GFP_HOOK);
	if (!row) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	} else if (!file->used && !failed) {
		file->used = true;
		gpuio_small_row(row)->files++;
		if (route)
			gpuio_small_row(route)->files++;
	}
	return row;
}

static __always_inline void gpuio_file_count(struct gpuio_file *file, struct gpuio_row *route,
					     struct gpuio_key key, unsigned int path,
					     const struct gpuio_result *result)
{
	struct gpuio_row *row = gpuio_file_row(file, route, key, path, result->error);

	if (unlikely(!row))
		return;
	if (path == GPUIO_ACCT_PATH_BYPASS) {
		row->bytes += result->bytes;
		gpuio_add_origins(row, result->cached, result->fetched);
		if (unlikely(result->error)) {
			row->errors++;
		} else {
			row->ops++;
			row->latency_sum += result->end - result->start;
		}
	} else if (unlikely(result->error)) {
		gpuio_add_failure(row, result->start, result->end, result->bytes);
		if (path != GPUIO_ACCT_PATH_CALL)
			file->failed_time = result->end;
	} else {
		gpuio_route_add_success(row, result->start, result->end, result->bytes,
					result->unaligned);
	}
	gpuio_file_tally(file, gpuio_tally_of(path), result->bytes);
	if (unlikely(result->error))
		gpuio_file_tally(file, GPUIO_TALLY_ERRORS, 1);
	if (path == GPUIO_ACCT_PATH_FASTPATH)
		WRITE_ONCE(file->refusal, result->error);
}

#endif /* GPUIO_FILE_COUNT_H */
