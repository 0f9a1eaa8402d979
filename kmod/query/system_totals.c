// SPDX-License-Identifier: GPL-2.0
/*
 * Accounts are read in blocks of neighbouring IDs. A block caches the sum of its
 * idle accounts, which holds for as long as none of them changes or is folded.
 * An idle account then costs a reader one comparison, and I/O nothing.
 */

#include "acct/fold.h"
#include "acct/gap.h"
#include "query/system_totals.h"

#define IDS_PER_BLOCK	BITS_PER_LONG
/* Accounts with higher IDs are not cached, and nor are those of a block that has few. */
#define CACHED_BLOCKS	2048
#define WORTH_A_CACHE	8
#define IDLE_NS		(10 * NSEC_PER_MSEC)

/* Under gpuio_lock. @members has a bit for each account that is in @sum. Root pays. */
static struct cache {
	unsigned long members;
	struct gpuio_ledger sum;
} caches[CACHED_BLOCKS];
static unsigned int caches_used;

/**
 * struct system_walk - A pass over all accounts.
 * @walk: For folds.
 * @record: The reader's; NULL in a sweep.
 * @block: The one that it is in.
 * @todo: The accounts in that block that it has yet to visit.
 * @err: Ends it.
 */
struct system_walk {
	struct gpuio_walk walk;
	struct gpuio_record *record;
	unsigned long block;
	unsigned long todo;
	int err;
};

static void before_fold(struct gpuio_walk *self, struct gpuio_account *account)
{
	struct system_walk *walk = container_of(self, struct system_walk, walk);
	unsigned long block = account->id / IDS_PER_BLOCK;
	bool ahead = block > walk->block;

	if (block == walk->block)
		ahead = __test_and_clear_bit(account->id % IDS_PER_BLOCK, &walk->todo);
	if (ahead && walk->record && !walk->err)
		walk->err = gpuio_record_add_account(account, walk->record);
}

static void drop(struct cache *cache)
{
	cache->members = 0;
	gpuio_ledger_free(&cache->sum);
}

/**
 * struct census - A bit for each account of a block that is so.
 * @present: It exists.
 * @unchanged: It is as it was when it was last cached.
 * @novel: It never was.
 */
struct census {
	unsigned long present;
	unsigned long unchanged;
	unsigned long novel;
};

static struct census take_census(unsigned long block)
{
	XA_STATE(xas, &gpuio_accounts, block * IDS_PER_BLOCK);
	struct gpuio_account *account;
	struct census census = {};
	unsigned long bit;

	rcu_read_lock();
	xas_for_each(&xas, account, (block + 1) * IDS_PER_BLOCK - 1) {
		if (xas_retry(&xas, account))
			continue;
		bit = BIT(xas.xa_index % IDS_PER_BLOCK);
		census.present |= bit;
		if (likely(READ_ONCE(account->changed) == account->cached))
			census.unchanged |= bit;
		else if (!account->cached)
			census.novel |= bit;
	}
	rcu_read_unlock();
	return census;
}

/*
 * If the account changes meanwhile, its time will differ from the one that is noted.
 * An op in flight does no harm: it changes the account when it ends.
 */
static void cache_if_idle(struct cache *cache, struct gpuio_account *account)
{
	unsigned long bit = BIT(account->id % IDS_PER_BLOCK);
	u64 changed = READ_ONCE(account->changed);

	if (cache->members & bit || changed + IDLE_NS > gpuio_now())
		return;
	caches_used = max_t(unsigned int, caches_used, cache - caches + 1);
	gpuio_ledger_follow(&cache->sum, &gpuio_system_past);
	if (gpuio_account_sum(account, &cache->sum, GPUIO_WANT_ALL))
		return;
	cache->members |= bit;
	account->cached = changed;
}

static void visit_block(struct system_walk *walk)
{
	struct cache *cache = walk->block < CACHED_BLOCKS ? &caches[walk->block] : NULL;
	struct census census = take_census(walk->block);
	struct gpuio_account *account;
	unsigned int slot;

	if (cache && (cache->members & ~census.unchanged || !cache->members))
		drop(cache);
	walk->todo = walk->record ? census.present : census.novel;
	if (cache) {
		walk->todo &= ~cache->members;
		if (walk->record)
			walk->err = gpuio_record_add(walk->record, &cache->sum);
	}
	if (hweight_long(census.present) < WORTH_A_CACHE)
		cache = NULL;
	if (!cache && !walk->record)
		walk->todo = 0;
	gpuio_pause(cache ? cache->sum.nr_rows + 2 : 0);

	while (walk->todo && !walk->err) {
		slot = __ffs(walk->todo);
		walk->todo &= ~BIT(slot);
		account = xa_load(&gpuio_accounts, walk->block * IDS_PER_BLOCK + slot);
		if (walk->record)
			walk->err = gpuio_record_add_account(account, walk->record);
		if (cache)
			cache_if_idle(cache, account);
		gpuio_pause(2 * READ_ONCE(account->ledger.nr_rows));
	}
}

static bool goes_on(const struct system_walk *walk)
{
	unsigned long id = walk->block * IDS_PER_BLOCK;

	return !walk->err && (walk->block < caches_used ||
			      xa_find(&gpuio_accounts, &id, ULONG_MAX, XA_PRESENT));
}

static int walk_accounts(struct gpuio_record *record)
{
	struct system_walk walk = { .walk.before_fold = before_fold, .record = record };

	gpuio_walk_begin(&walk.walk);
	for (; goes_on(&walk); walk.block++)
		visit_block(&walk);
	gpuio_walk_end(&walk.walk);
	return walk.err;
}

static void add_unknown_gpu(struct gpuio_record *record)
{
	const struct gpuio_stats *stats;
	const struct gpuio_row *row;
	unsigned int path;
	u64 since;

	/* Where the rows are not read, they may go on growing. */
	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		since = READ_ONCE(gpuio_unknown_gpu_since[path]);
		if (since && (record->want & GPUIO_ACCT_WANT_NO_COUNTERS))
			gpuio_gaps_span(&record->gaps, path, GPUIO_ACCT_CAUSE_UNKNOWN_GPU, since,
					GPUIO_ONGOING);
	}
	gpuio_for_each_row(row, &record->sum) {
		if (row->key.kind != GPUIO_ROW_STATS || row->key.gpu != GPUIO_GPU_UNKNOWN ||
		    !row->bytes)
			continue;
		stats = gpuio_stats_of(row);
		gpuio_gaps_span(&record->gaps, gpuio_covered_of(row->key.path),
				GPUIO_ACCT_CAUSE_UNKNOWN_GPU, stats->first_time, stats->last_time);
	}
}

void gpuio_system_read_gaps(struct gpuio_record *record)
{
	gpuio_gaps_clear(&record->gaps);
	gpuio_cgroup_common_gaps(&record->gaps, gpuio_load_time, NULL);
	if (record->gpu) {
		gpuio_gpu_gaps(record->gpu_number, &record->gaps);
		add_unknown_gpu(record);
	} else {
		gpuio_gaps_merge(&record->gaps, &gpuio_system_gaps);
	}
}

int gpuio_system_read(bool unowned, struct gpuio_record *record)
{
	u32 want = record->want;
	int err = 0;

	record->who.start_time = gpuio_load_time;
	if (unowned) {
		gpuio_cgroup_common_gaps(&record->gaps, gpuio_load_time, NULL);
		return gpuio_record_add_owner(record, &gpuio_unowned_past, &gpuio_unowned_accounts,
					      GPUIO_OWNER_PROCESS);
	}

	/* A GPU's coverage depends on these rows, whether or not they are sent. */
	if (record->gpu)
		record->want = want | GPUIO_ACCT_WANT_BYPASS;
	if (!(record->want & GPUIO_ACCT_WANT_NO_COUNTERS)) {
		gpuio_ledger_follow(&record->sum, &gpuio_system_past);
		err = gpuio_record_add(record, &gpuio_system_past) ?: walk_accounts(record);
		if (!err && record->want & GPUIO_ACCT_WANT_DETAILS)
			err = gpuio_registrations_sum_all(&record->sum);
		if (!err && !record->gpu)
			err = gpuio_record_add_time(record, &gpuio_root_cgroup->io_time);
	}
	record->want = want;
	gpuio_system_read_gaps(record);
	return err;
}

void gpuio_system_sweep(void)
{
	walk_accounts(NULL);
}

void gpuio_system_exit(void)
{
	while (caches_used)
		gpuio_ledger_free(&caches[--caches_used].sum);
}
