/* SPDX-License-Identifier: GPL-2.0 */
/* Adding a finished transfer to a row, which is an account's or a file's. */
#ifndef GPUIO_ROW_ADD_H
#define GPUIO_ROW_ADD_H

#include "acct/ledger.h"

/**
 * struct gpuio_result - What came of a transfer.
 * @start: When it began.
 * @end: When it ended.
 * @bytes: Moved, also before a failure.
 * @cached: Of a read on the path bypass: how many of them were in the page cache.
 * @fetched: Of such a read: what storage moved meanwhile, read-ahead included.
 * @error: Or a positive errno.
 * @unaligned: Size, offset or buffer is off a 4 KiB boundary.
 */
struct gpuio_result {
	u64 start;
	u64 end;
	u64 bytes;
	u64 cached;
	u64 fetched;
	unsigned int error;
	bool unaligned;
};

static inline void gpuio_count_ends(struct gpuio_stats *stats, u64 start, u64 now, u64 bytes)
{
	stats->row.bytes += bytes;
	/* Zero, for none yet, wraps to the greatest. */
	if (unlikely(start <= stats->first_time - 1))
		stats->first_time = start;
	stats->last_time = now;
}

/* These write a route and its stats row, or a stats row alone. Their owner is locked. */
static __always_inline void gpuio_stats_add_success(struct gpuio_stats *stats, u64 start, u64 now,
						    u64 bytes, bool unaligned)
{
	u64 latency = now - start;

	if (unlikely(latency > stats->latency_max))
		stats->latency_max = latency;
	gpuio_count_ends(stats, start, now, bytes);
	stats->row.ops++;
	stats->row.latency_sum += latency;
	stats->unaligned += unaligned;
	/* Every value has a bucket. As indices, distributions' kernels would check that again. */
	++*(stats->size_hist + gpuio_size_bucket(bytes));
	++*(stats->latency_hist + gpuio_latency_bucket(latency));
}

static __always_inline void gpuio_route_add_success(struct gpuio_row *route, u64 start, u64 now,
						    u64 bytes, bool unaligned)
{
	route->ops++;
	route->bytes += bytes;
	route->latency_sum += now - start;
	gpuio_stats_add_success(gpuio_small_row(route)->stats, start, now, bytes, unaligned);
}

/* For a route, or a file's bypass row. */
static inline void gpuio_add_origins(struct gpuio_row *row, u64 cached, u64 fetched)
{
	gpuio_small_row(row)->cached += cached;
	gpuio_small_row(row)->fetched += fetched;
}

static inline void gpuio_add_failure(struct gpuio_row *row, u64 start, u64 now, u64 bytes)
{
	struct gpuio_stats *stats = gpuio_stats_of(row);

	if (row->key.kind == GPUIO_ROW_ROUTE) {
		row->errors++;
		row->bytes += bytes;
	}
	gpuio_count_ends(stats, start, now, bytes);
	stats->row.errors++;
}

#endif /* GPUIO_ROW_ADD_H */
