/* SPDX-License-Identifier: GPL-2.0 */
/* A ledger is a sparse table of counters. Its owner serializes changes. */
#ifndef GPUIO_LEDGER_H
#define GPUIO_LEDGER_H

#include <linux/bitops.h>
#include <linux/rbtree.h>

#include "core.h"

#define GPUIO_SIZE_BUCKETS	16
#define GPUIO_SIZE_SHIFT	12
/* One below 2^10 ns, then four to an octave: an edge is at most 25% above the last. */
#define GPUIO_LATENCY_BUCKETS	96
#define GPUIO_LATENCY_SHIFT	10

/* A ledger with this many rows books new routes under unknown storage. */
#define GPUIO_MAX_ROWS		2048

/* Stand-ins for an errno: one that cannot be seen, and a library's own error code. */
#define GPUIO_ERRNO_UNKNOWN	4094
#define GPUIO_ERRNO_OTHER	4095

#define GPUIO_WANT_ALL		(GPUIO_ACCT_WANT_HISTOGRAMS | GPUIO_ACCT_WANT_DETAILS)

enum gpuio_row_kind {
	GPUIO_ROW_ROUTE,
	GPUIO_ROW_STATS,
	GPUIO_ROW_EVENT,
};

/**
 * struct gpuio_key - What a row counts. It travels in two registers.
 * @kind: An enum gpuio_row_kind.
 * @path: Of a route or stats row.
 * @event: Of an event row.
 * @source: Of a route or stats row.
 * @direction: Of a route or stats row.
 * @gpu: A GPU's number, or GPUIO_GPU_UNKNOWN.
 * @reason: Of a route on the fallback.
 * @error: Of a route: a positive errno, or 0.
 * @what: The fields above.
 * @device: Of a route: a dev_t, or 0.
 * @filesystem: Of a route: for gpuio_filesystem_name(), or 0.
 * @where: @device and @filesystem.
 */
struct gpuio_key {
	union {
		struct {
			u8 kind;
			union {
				u8 path;
				u8 event;
			};
			u8 source;
			u8 direction;
			u8 gpu;
			u8 reason;
			u16 error;
		};
		u64 what;
	};
	union {
		struct {
			u32 device;
			u32 filesystem;
		};
		u64 where;
	};
};

/* For making a key by arithmetic. Compilers build one from its fields through the stack. */
#define GPUIO_KEY_UNIT(field)	((struct gpuio_key){ .field = 1 })

/**
 * struct gpuio_row - The counters that every kind of row has.
 * @node: In the ledger's tree.
 * @next: The row that was added before this one.
 * @key: What it counts.
 * @ops: Successes.
 * @errors: Failures.
 * @bytes: Moved by both.
 * @latency_sum: Of a stats or event row.
 * @stats: Of a route: the row that counts the same transfers.
 */
struct gpuio_row {
	struct rb_node node;
	struct gpuio_row *next;
	struct gpuio_key key;
	u64 ops;
	u64 errors;
	u64 bytes;
	union {
		u64 latency_sum;
		struct gpuio_stats *stats;
	};
};

/**
 * struct gpuio_stats - A stats row. It fills 1 KiB.
 * @row: The common part.
 * @unaligned: Successes that were not aligned to 4 KiB.
 * @latency_max: Over successes.
 * @first_time: When the first transfer began.
 * @last_time: When the last transfer ended.
 * @in_flight: Only in a reader's sum.
 * @oldest: When the oldest of @in_flight began.
 * @size_hist: Successes by gpuio_size_bucket().
 * @latency_hist: Successes by gpuio_latency_bucket().
 */
struct gpuio_stats {
	struct gpuio_row row;
	u64 unaligned;
	u64 latency_max;
	u64 first_time;
	u64 last_time;
	u64 in_flight;
	u64 oldest;
	u64 size_hist[GPUIO_SIZE_BUCKETS];
	u64 latency_hist[GPUIO_LATENCY_BUCKETS];
};

/**
 * struct gpuio_ledger - Rows, which are only ever added.
 * @tree: The rows by key.
 * @newest: The rows as a list, whose keys can be read without the owner's lock.
 * @nr_rows: How many.
 * @payer: Who pays for them.
 */
struct gpuio_ledger {
	struct rb_root tree;
	struct gpuio_row *newest;
	unsigned int nr_rows;
	unsigned int payer;
};

#define GPUIO_LEDGER(who)	((struct gpuio_ledger){ .payer = (who) })

static inline struct gpuio_row *gpuio_ledger_newest(const struct gpuio_ledger *ledger)
{
	/* Pairs with the release that publishes a row. */
	return smp_load_acquire(&ledger->newest);
}

#define gpuio_for_each_row(row, ledger) \
	for (row = gpuio_ledger_newest(ledger); row; row = row->next)

static inline struct gpuio_stats *gpuio_stats_of(const struct gpuio_row *row)
{
	if (row->key.kind == GPUIO_ROW_ROUTE)
		return row->stats;
	return container_of((struct gpuio_row *)row, struct gpuio_stats, row);
}

static inline bool gpuio_row_is_empty(const struct gpuio_row *row)
{
	return !(row->ops | row->errors | row->bytes) &&
	       !(row->key.kind == GPUIO_ROW_STATS && gpuio_stats_of(row)->in_flight);
}

static inline unsigned int gpuio_size_bucket(u64 bytes)
{
	unsigned int bucket = __fls(bytes | (BIT(GPUIO_SIZE_SHIFT) - 1)) - (GPUIO_SIZE_SHIFT - 1);

	return min(bucket, GPUIO_SIZE_BUCKETS - 1U);
}

static inline unsigned int gpuio_latency_bucket(u64 ns)
{
	unsigned int shift, bucket;

	if (unlikely(ns < BIT(GPUIO_LATENCY_SHIFT)))
		return 0;
	/* The top three bits are 4 to 7. */
	shift = (__fls(ns) - 2) % 64;
	bucket = 4 * (shift - (GPUIO_LATENCY_SHIFT - 2)) + (ns >> shift) - 3;
	return min(bucket, GPUIO_LATENCY_BUCKETS - 1U);
}

/* The lowest value of a bucket. */
u64 gpuio_size_edge(unsigned int bucket);
u64 gpuio_latency_edge(unsigned int bucket);

/**
 * gpuio_ledger_find() - Look a row up.
 * @ledger: Where.
 * @key: What.
 *
 * Return: The row that counts @key, or NULL.
 */
struct gpuio_row *gpuio_ledger_find(const struct gpuio_ledger *ledger, struct gpuio_key key);

/**
 * gpuio_ledger_get() - Look a row up, or add it. A route brings its stats row along.
 * @ledger: Where.
 * @key: What.
 * @gfp: How to allocate.
 *
 * Return: The row that counts @key, or NULL for want of memory.
 */
struct gpuio_row *gpuio_ledger_get(struct gpuio_ledger *ledger, struct gpuio_key key, gfp_t gfp);

/**
 * gpuio_ledger_reserve() - Add the rows that gpuio_ledger_add() will need. Sleeps.
 * @to: The sum.
 * @from: What is to be added. It may be in use.
 * @want: Which parts, as enum gpuio_acct_want.
 *
 * Return: 0 or -ENOMEM.
 */
int gpuio_ledger_reserve(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want);

/**
 * gpuio_ledger_add() - Add one ledger's counts to another. Cannot fail.
 * @to: The sum, with its rows reserved.
 * @from: What is added.
 * @want: Which parts, as enum gpuio_acct_want.
 */
void gpuio_ledger_add(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want);

/**
 * gpuio_ledger_merge() - gpuio_ledger_reserve(), then gpuio_ledger_add().
 * @to: The sum.
 * @from: What is added. It must not change meanwhile.
 * @want: Which parts, as enum gpuio_acct_want.
 *
 * Return: 0, or -ENOMEM with no count added.
 */
int gpuio_ledger_merge(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want);

/**
 * gpuio_ledger_reset() - Zero a reader's sum, and keep a few rows for its next use.
 * @ledger: The sum.
 * @want: The parts that it is used for.
 */
void gpuio_ledger_reset(struct gpuio_ledger *ledger, u32 want);

/**
 * gpuio_ledger_free() - Free all rows. The ledger can be used again.
 * @ledger: Which.
 */
void gpuio_ledger_free(struct gpuio_ledger *ledger);

#endif /* GPUIO_LEDGER_H */
