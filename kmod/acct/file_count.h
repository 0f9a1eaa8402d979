/* SPDX-License-Identifier: GPL-2.0 */
/* Counting for a file. It is inline, since each library call does it. */
#ifndef GPUIO_FILE_COUNT_H
#define GPUIO_FILE_COUNT_H

#include "acct/files.h"
#include "acct/row_add.h"
#include "base/memory.h"

/**
 * struct gpuio_file_count - Something to count for a file.
 * @key: A route, or an event. With @failed its error is the errno or the library's code.
 * @start: When a transfer began.
 * @end: When it ended.
 * @bytes: Moved or, for an event, asked for.
 * @unaligned: As in &struct gpuio_op.
 * @failed: It is an error, or a refusal.
 * @setup: The program's.
 */
struct gpuio_file_count {
	struct gpuio_key key;
	u64 start;
	u64 end;
	u64 bytes;
	bool unaligned;
	bool failed;
	struct gpuio_setup *setup;
};

static __always_inline void gpuio_file_count_row(struct gpuio_file *file, struct gpuio_row *row,
						 const struct gpuio_file_count *count)
{
	if (!count->failed) {
		gpuio_route_add_success(row, count->start, count->end, count->bytes,
					count->unaligned);
		if (count->key.path == GPUIO_ACCT_PATH_FASTPATH) {
			gpuio_file_tally(file, GPUIO_TALLY_FAST_BYTES, count->bytes);
			return;
		}
		gpuio_file_tally(file, GPUIO_TALLY_SLOW_BYTES, count->bytes);
	} else if (count->key.kind == GPUIO_ROW_EVENT) {
		row->errors++;
		row->bytes += min(count->bytes, ~row->bytes);
		gpuio_file_tally(file, GPUIO_TALLY_REFUSED, 1);
	} else {
		gpuio_add_failure(row, count->start, count->end, 0);
		gpuio_file_tally(file, GPUIO_TALLY_ERRORS, 1);
	}
	gpuio_file_blame(file, count->setup);
}

/* Needs a hold, or RCU since there was one. Does not sleep. */
static __always_inline void gpuio_file_count(struct gpuio_files *files, struct gpuio_file *file,
					     const struct gpuio_file_count *count)
{
	struct gpuio_row *row;

	spin_lock(&file->lock);
	if (unlikely(file->evicted)) {
		spin_unlock(&file->lock);
		file = files->rest;
		spin_lock(&file->lock);
	}
	row = file->ledger.newest;
	if (unlikely(!gpuio_row_counts(row, count->key)))
		row = gpuio_ledger_get(&file->ledger, count->key, GPUIO_GFP_HOOK);
	if (likely(row))
		gpuio_file_count_row(file, row, count);
	else
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	spin_unlock(&file->lock);
}

#endif /* GPUIO_FILE_COUNT_H */
