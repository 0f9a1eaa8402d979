/* SPDX-License-Identifier: GPL-2.0 */
/* A ledger is a sparse table of counters. Its owner serializes changes. */
#ifndef GPUIO_LEDGER_H
#define GPUIO_LEDGER_H

#include <linux/bitops.h>
#include <linux/list.h>
#include <linux/rbtree.h>

#include "base/core.h"

#define GPUIO_SIZE_BUCKETS	16
#define GPUIO_SIZE_SHIFT	12
/* One below 2^10 ns, then four to an octave: an edge is at most 25% above the last. */
#define GPUIO_LATENCY_BUCKETS	96
#define GPUIO_LATENCY_SHIFT	10

/* A ledger with this many rows books new routes under unknown storage, and so do its followers. */
#define GPUIO_MAX_ROWS		2048

/* Stand-ins for an errno: one that cannot be seen, and a library's own error code. */
#define GPUIO_ERRNO_UNKNOWN	4094
#define GPUIO_ERRNO_OTHER	4095

#define GPUIO_WANT_ALL \
	(GPUIO_ACCT_WANT_HISTOGRAMS | GPUIO_ACCT_WANT_DETAILS | GPUIO_ACCT_WANT_BYPASS | \
	 GPUIO_ACCT_WANT_TIME)

enum gpuio_row_kind {
	GPUIO_ROW_ROUTE,
	GPUIO_ROW_STATS,
	GPUIO_ROW_EVENT,
	/* A file's bypass. It is a route without a stats row, to keep files small. */
	GPUIO_ROW_BYPASS,
	/* In a reader's sum: the I/O time of a device, as its latency_sum. */
	GPUIO_ROW_TIME,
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
 * @via: Of any other route: an enum gpuio_acct_via.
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
			union {
				u8 reason;
				u8 via;
			};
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
 * @latency_sum: Over successes.
 */
struct gpuio_row {
	struct rb_node node;
	struct gpuio_row *next;
	struct gpuio_key key;
	u64 ops;
	u64 errors;
	u64 bytes;
	u64 latency_sum;
};

/**
 * struct gpuio_small_row - Any row but a stats row.
 * @row: The common part.
 * @stats: Of a route that is counted in: the row that counts the same transfers.
 * @cached: That part of its bytes which was in the page cache.
 * @fetched: What storage has moved for its transfers, read-ahead included.
 * @files: Those whose first success it has counted.
 */
struct gpuio_small_row {
	struct gpuio_row row;
	struct gpuio_stats *stats;
	u64 cached;
	u64 fetched;
	u64 files;
};

static inline struct gpuio_small_row *gpuio_small_row(const struct gpuio_row *row)
{
	return container_of((struct gpuio_row *)row, struct gpuio_small_row, row);
}

static inline bool gpuio_key_is_bypass(struct gpuio_key key)
{
	return key.kind != GPUIO_ROW_EVENT && key.path == GPUIO_ACCT_PATH_BYPASS;
}

/* A transfer in the ring of those that a stats row has in flight. */
struct gpuio_flight {
	struct list_head ring;
	u64 start;
};

/**
 * struct gpuio_stats - A stats row. With the spec's counters it fills 1 KiB.
 * @row: The common part.
 * @in_flight: Transfers that have begun and not ended.
 * @oldest: When the oldest of them began.
 * @first_flight: In a live ledger instead: that transfer, while there is one.
 * @size_hist: Successes by gpuio_size_bucket().
 * @latency_hist: Successes by gpuio_latency_bucket().
 */
struct gpuio_stats {
	struct gpuio_row row;
	u64 in_flight;
	union {
		u64 oldest;
		struct gpuio_flight *first_flight;
	};
	u64 size_hist[GPUIO_SIZE_BUCKETS];
	u64 latency_hist[GPUIO_LATENCY_BUCKETS];
	/* private: the spec describes these. */
	GPUIO_STATS_MEMBERS;
};

/**
 * struct gpuio_ledger - Rows, which are only ever added.
 * @tree: The rows by key.
 * @newest: The rows as a list, whose keys can be read without the owner's lock.
 * @leader: If set, the ledger that decides which routes this one tells apart. It gets an empty
 *          row for each, and so never changes its answer. Without that, a route that one sum
 *          had room for could fall out of the next. Both need gpuio_lock.
 * @nr_rows: How many.
 * @payer: Who pays for them.
 * @live: It is an account's.
 */
struct gpuio_ledger {
	struct rb_root tree;
	struct gpuio_row *newest;
	struct gpuio_ledger *leader;
	unsigned int nr_rows;
	u16 payer;
	bool live;
};

#define GPUIO_LEDGER(who)	((struct gpuio_ledger){ .payer = (who) })

/* Tell the same routes apart as @other, which must be there whenever @ledger is added to. */
static inline void gpuio_ledger_follow(struct gpuio_ledger *ledger, struct gpuio_ledger *other)
{
	ledger->leader = other->leader ?: other;
}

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
		return gpuio_small_row(row)->stats;
	return container_of((struct gpuio_row *)row, struct gpuio_stats, row);
}

/* @want is an enum gpuio_acct_want. */
static inline bool gpuio_row_is_wanted(const struct gpuio_row *row, u32 want)
{
	if (want & GPUIO_ACCT_WANT_NO_COUNTERS)
		return false;
	if (gpuio_key_is_bypass(row->key))
		return want & GPUIO_ACCT_WANT_BYPASS;
	return row->key.kind == GPUIO_ROW_STATS || want & GPUIO_ACCT_WANT_DETAILS;
}

static inline bool gpuio_row_is_empty(const struct gpuio_row *row)
{
	return !(row->ops | row->errors | row->bytes | row->latency_sum) &&
	       !(row->key.kind == GPUIO_ROW_STATS && gpuio_stats_of(row)->in_flight);
}

static inline unsigned long gpuio_size_bucket(u64 bytes)
{
	if (unlikely(bytes >= BIT(GPUIO_SIZE_SHIFT + GPUIO_SIZE_BUCKETS - 2)))
		return GPUIO_SIZE_BUCKETS - 1;
	return __fls(bytes | (BIT(GPUIO_SIZE_SHIFT) - 1)) - (GPUIO_SIZE_SHIFT - 1);
}

static inline unsigned long gpuio_latency_bucket(u64 ns)
{
	unsigned long shift = __fls(ns | 4) - 2, octave = shift + 2 - GPUIO_LATENCY_SHIFT;
	/* The three leading bits are 4 to 7. */
	unsigned long bucket = 4 * octave + (ns >> shift % 64) - 3;

	if (likely(octave < (GPUIO_LATENCY_BUCKETS - 1) / 4))
		return bucket;
	return ns < BIT(GPUIO_LATENCY_SHIFT) ? 0 : min(bucket, GPUIO_LATENCY_BUCKETS - 1UL);
}

/* The lowest value of a bucket. */
u64 gpuio_size_edge(unsigned int bucket);
u64 gpuio_latency_edge(unsigned int bucket);

static inline bool gpuio_key_before(struct gpuio_key a, struct gpuio_key b)
{
	return a.what != b.what ? a.what < b.what : a.where < b.where;
}

static inline bool gpuio_row_counts(const struct gpuio_row *row, struct gpuio_key key)
{
	return row && row->key.what == key.what && row->key.where == key.where;
}

static __always_inline struct gpuio_row *gpuio_ledger_find(const struct gpuio_ledger *ledger,
							   struct gpuio_key key)
{
	struct rb_node *node = ledger->tree.rb_node;

	while (node) {
		struct gpuio_row *row = rb_entry(node, struct gpuio_row, node);

		if (gpuio_row_counts(row, key))
			return row;
		node = gpuio_key_before(key, row->key) ? node->rb_left : node->rb_right;
	}
	return NULL;
}

/* Find a row or add it. A route brings its stats row along. Return: NULL for want of memory. */
struct gpuio_row *gpuio_ledger_get(struct gpuio_ledger *ledger, struct gpuio_key key, gfp_t gfp);

/*
 * Adding takes two steps, so that it happens entirely or not at all. The first
 * sleeps, may run while @from is in use, and gives 0 or -ENOMEM. The second cannot
 * fail. @want is an enum gpuio_acct_want.
 */
int __gpuio_ledger_reserve(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want,
			   gfp_t gfp);
#define gpuio_ledger_reserve(to, from, want) __gpuio_ledger_reserve(to, from, want, GFP_KERNEL)
void gpuio_ledger_add(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want);

/* Both steps, for a ledger that does not change meanwhile. */
int gpuio_ledger_merge(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want);

/* Zero a reader's sum, and keep a few rows for its next use with the same @want. */
void gpuio_ledger_reset(struct gpuio_ledger *ledger, u32 want);

/* The ledger can be used again, without a leader. */
void gpuio_ledger_free(struct gpuio_ledger *ledger);

#endif /* GPUIO_LEDGER_H */
