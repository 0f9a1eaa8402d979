// SPDX-License-Identifier: GPL-2.0

#include "acct/ledger.h"
#include "base/memory.h"

#define ROWS_WORTH_KEEPING	16

u64 gpuio_size_edge(unsigned int bucket)
{
	return bucket ? BIT_ULL(GPUIO_SIZE_SHIFT + bucket - 1) : 0;
}

u64 gpuio_latency_edge(unsigned int bucket)
{
	if (!bucket--)
		return 0;
	return (4ULL + bucket % 4) << (GPUIO_LATENCY_SHIFT - 2 + bucket / 4);
}

static size_t row_size(struct gpuio_key key)
{
	return key.kind == GPUIO_ROW_STATS ? sizeof(struct gpuio_stats) :
					     sizeof(struct gpuio_small_row);
}

static bool overflows(const struct gpuio_ledger *ledger, struct gpuio_key key)
{
	return (key.where || key.error) && ledger->nr_rows >= GPUIO_MAX_ROWS;
}

/* Drop the parts of a key of which users can make any number. */
static struct gpuio_key overflow_key(struct gpuio_key key)
{
	key.where = 0;
	if (key.error)
		key.error = GPUIO_ERRNO_OTHER;
	return key;
}

/* The key under which a ledger books @key. */
static struct gpuio_key key_in(const struct gpuio_ledger *ledger, struct gpuio_key key)
{
	ledger = ledger->leader ?: ledger;
	if (overflows(ledger, key) && !gpuio_ledger_find(ledger, key))
		return overflow_key(key);
	return key;
}

static void insert(struct gpuio_ledger *ledger, struct gpuio_row *new)
{
	struct rb_node **link = &ledger->tree.rb_node, *parent = NULL;

	while (*link) {
		parent = *link;
		if (gpuio_key_before(new->key, rb_entry(parent, struct gpuio_row, node)->key))
			link = &parent->rb_left;
		else
			link = &parent->rb_right;
	}
	rb_link_node(&new->node, parent, link);
	rb_insert_color(&new->node, &ledger->tree);

	ledger->nr_rows++;
	new->next = ledger->newest;
	/* Pairs with gpuio_ledger_newest(). */
	smp_store_release(&ledger->newest, new);
}

static struct gpuio_row *get_exactly(struct gpuio_ledger *ledger, struct gpuio_key key,
				     struct gpuio_row *stats, gfp_t gfp)
{
	struct gpuio_row *row = gpuio_ledger_find(ledger, key);

	if (row)
		return row;
	row = gpuio_alloc(row_size(key), ledger->payer, gfp);
	if (!row)
		return NULL;
	row->key = key;
	if (stats)
		gpuio_small_row(row)->stats = gpuio_stats_of(stats);
	insert(ledger, row);
	return row;
}

static noinline struct gpuio_row *add_row(struct gpuio_ledger *ledger, struct gpuio_key key,
					  gfp_t gfp)
{
	struct gpuio_key booked = key_in(ledger, key);
	struct gpuio_row *stats = NULL;

	if ((booked.where != key.where || booked.what != key.what) &&
	    ledger->payer != GPUIO_PAYER_NONE)
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	if (key.kind == GPUIO_ROW_ROUTE) {
		struct gpuio_key stats_key = { .what = key.what };

		stats_key.kind = GPUIO_ROW_STATS;
		stats_key.reason = 0;
		stats_key.error = 0;
		stats = get_exactly(ledger, stats_key, NULL, gfp);
		if (!stats)
			return NULL;
	}
	return get_exactly(ledger, booked, stats, gfp);
}

struct gpuio_row *gpuio_ledger_get(struct gpuio_ledger *ledger, struct gpuio_key key, gfp_t gfp)
{
	return gpuio_ledger_find(ledger, key) ?: add_row(ledger, key, gfp);
}

/* Leaders and followers hold only sums, so their routes need no stats row. */
static bool reserve_row(struct gpuio_ledger *ledger, struct gpuio_key key, gfp_t gfp)
{
	if (!ledger->leader)
		return gpuio_ledger_get(ledger, key, gfp);
	key = key_in(ledger, key);
	if ((key.where || key.error) && !get_exactly(ledger->leader, key, NULL, gfp))
		return false;
	return gpuio_ledger_find(ledger, key) ?: get_exactly(ledger, key, NULL, gfp);
}

int __gpuio_ledger_reserve(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want,
			   gfp_t gfp)
{
	struct gpuio_row *row;

	gpuio_for_each_row(row, from) {
		if (gpuio_row_is_wanted(row, want) && !reserve_row(to, row->key, gfp))
			return -ENOMEM;
	}
	return 0;
}

/* Whatever a user makes the module believe, no total wraps. */
static u64 merge_sum(u64 a, u64 b)
{
	return a + b < a ? U64_MAX : a + b;
}

static u64 merge_greatest(u64 a, u64 b)
{
	return max(a, b);
}

static u64 merge_least(u64 a, u64 b)
{
	return min_not_zero(a, b);
}

#define RESET(counter, ...)	((counter) = 0)

/* A histogram holds a row's @ops, so the buckets after the last of them need no look. */
static void add_histogram(u64 *to, const u64 *from, unsigned int buckets, u64 ops)
{
	const u64 *end = from + buckets;

	for (; ops && from < end; from++, to++) {
		*to += *from;
		ops -= *from;
	}
}

static void add_stats(struct gpuio_stats *to, const struct gpuio_stats *from, u32 want, bool live)
{
	GPUIO_STATS_MERGE(to, from);
	if (from->in_flight) {
		to->in_flight += from->in_flight;
		to->oldest = merge_least(to->oldest,
					 live ? from->first_flight->start : from->oldest);
	}

	if (!(want & GPUIO_ACCT_WANT_HISTOGRAMS))
		return;
	add_histogram(to->size_hist, from->size_hist, GPUIO_SIZE_BUCKETS, from->row.ops);
	add_histogram(to->latency_hist, from->latency_hist, GPUIO_LATENCY_BUCKETS, from->row.ops);
}

static void add_small(struct gpuio_small_row *to, const struct gpuio_small_row *from)
{
	to->cached += from->cached;
	to->fetched += from->fetched;
	to->files += from->files;
}

void gpuio_ledger_add(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want)
{
	struct gpuio_row *row, *sum;

	gpuio_for_each_row(row, from) {
		if (!gpuio_row_is_wanted(row, want))
			continue;
		sum = gpuio_ledger_find(to, key_in(to, row->key));
		sum->ops += row->ops;
		sum->errors += row->errors;
		sum->bytes = merge_sum(sum->bytes, row->bytes);
		sum->latency_sum = merge_sum(sum->latency_sum, row->latency_sum);
		if (row->key.kind == GPUIO_ROW_STATS)
			add_stats(gpuio_stats_of(sum), gpuio_stats_of(row), want, from->live);
		else
			add_small(gpuio_small_row(sum), gpuio_small_row(row));
	}
}

int gpuio_ledger_merge(struct gpuio_ledger *to, const struct gpuio_ledger *from, u32 want)
{
	int err = gpuio_ledger_reserve(to, from, want);

	if (!err)
		gpuio_ledger_add(to, from, want);
	return err;
}

static void reset_stats(struct gpuio_stats *stats, u32 want)
{
	GPUIO_STATS_EACH(stats, RESET);
	stats->in_flight = 0;
	stats->oldest = 0;

	if (!(want & GPUIO_ACCT_WANT_HISTOGRAMS))
		return;
	memset(stats->size_hist, 0, sizeof(stats->size_hist));
	memset(stats->latency_hist, 0, sizeof(stats->latency_hist));
}

static void reset_small(struct gpuio_small_row *row)
{
	row->cached = 0;
	row->fetched = 0;
	row->files = 0;
}

void gpuio_ledger_reset(struct gpuio_ledger *ledger, u32 want)
{
	struct gpuio_row *row;

	ledger->leader = NULL;
	if (ledger->nr_rows > ROWS_WORTH_KEEPING)
		gpuio_ledger_free(ledger);

	gpuio_for_each_row(row, ledger) {
		row->ops = 0;
		row->errors = 0;
		row->bytes = 0;
		row->latency_sum = 0;
		if (row->key.kind == GPUIO_ROW_STATS)
			reset_stats(gpuio_stats_of(row), want);
		else
			reset_small(gpuio_small_row(row));
	}
}

void gpuio_ledger_free(struct gpuio_ledger *ledger)
{
	struct gpuio_row *row, *next;

	for (row = ledger->newest; row; row = next) {
		next = row->next;
		gpuio_free(row, row_size(row->key), ledger->payer);
	}
	*ledger = GPUIO_LEDGER(ledger->payer);
}
