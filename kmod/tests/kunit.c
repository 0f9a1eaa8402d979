// SPDX-License-Identifier: GPL-2.0
/* Seeded property tests of the arithmetic. Whatever needs I/O is tested in selftests/. */

#include <kunit/test.h>
#include <linux/bitmap.h>
#include <linux/prandom.h>

#include "acct/io_time.h"
#include "acct/registration.h"
#include "acct/row_add.h"
#include "base/coverage.h"
#include "base/gpu.h"
#include "base/memory.h"
#include "base/x86_frame.h"

#define ROUNDS	2000

static struct rnd_state random_state;

static int seed(struct kunit *test)
{
	prandom_seed_state(&random_state, 0x6770756f);
	return 0;
}

static u32 below(u32 limit)
{
	return prandom_u32_state(&random_state) % limit;
}

/* Spread evenly over the magnitudes. */
static u64 any_value(void)
{
	return ((u64)prandom_u32_state(&random_state) << 32 | prandom_u32_state(&random_state)) >>
	       below(64);
}

static void values_lie_between_their_bucket_edges(struct kunit *test)
{
	unsigned int i, bucket;
	u64 value;

	for (i = 0; i < ROUNDS; i++) {
		value = i < 2 * GPUIO_LATENCY_BUCKETS ? gpuio_latency_edge(i / 2) - i % 2 :
							any_value();
		bucket = gpuio_latency_bucket(value);
		KUNIT_ASSERT_LT(test, bucket, GPUIO_LATENCY_BUCKETS);
		KUNIT_ASSERT_LE(test, gpuio_latency_edge(bucket), value);
		if (bucket < GPUIO_LATENCY_BUCKETS - 1)
			KUNIT_ASSERT_LT(test, value, gpuio_latency_edge(bucket + 1));

		bucket = gpuio_size_bucket(value);
		KUNIT_ASSERT_LT(test, bucket, GPUIO_SIZE_BUCKETS);
		KUNIT_ASSERT_LE(test, gpuio_size_edge(bucket), value);
		if (bucket < GPUIO_SIZE_BUCKETS - 1)
			KUNIT_ASSERT_LT(test, value, gpuio_size_edge(bucket + 1));
	}
}

static void latency_edges_are_a_quarter_apart_at_most(struct kunit *test)
{
	unsigned int i;

	for (i = 2; i < GPUIO_LATENCY_BUCKETS; i++)
		KUNIT_EXPECT_LE(test, 4 * gpuio_latency_edge(i), 5 * gpuio_latency_edge(i - 1));
	KUNIT_EXPECT_GT(test, gpuio_latency_edge(i - 1), 10ULL * NSEC_PER_SEC);
}

static u64 bytes_in(struct gpuio_ledger *ledger, enum gpuio_row_kind kind)
{
	struct gpuio_row *row;
	u64 bytes = 0;

	gpuio_for_each_row(row, ledger)
		bytes += row->key.kind == kind ? row->bytes : 0;
	return bytes;
}

/* There are more routes than a ledger takes, so some are booked under unknown storage. */
static void merging_loses_no_byte(struct kunit *test)
{
	struct gpuio_ledger part = GPUIO_LEDGER(GPUIO_PAYER_NONE), sum = part;
	struct gpuio_row *row;
	u64 bytes, total = 0;
	unsigned int i;

	for (i = 1; i <= 3 * GPUIO_MAX_ROWS; i++) {
		struct gpuio_key key = { .gpu = below(3), .error = below(4), .device = i % 4096 };

		row = gpuio_ledger_get(&part, key, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, row);
		bytes = below(SZ_1M);
		row->bytes += bytes;
		gpuio_stats_of(row)->row.bytes += bytes;
		total += bytes;
		if (i % (GPUIO_MAX_ROWS / 2))
			continue;
		KUNIT_ASSERT_EQ(test, gpuio_ledger_merge(&sum, &part, GPUIO_WANT_ALL), 0);
		gpuio_ledger_reset(&part, GPUIO_WANT_ALL);
		KUNIT_EXPECT_EQ(test, bytes_in(&part, GPUIO_ROW_STATS), 0);
	}
	KUNIT_EXPECT_EQ(test, bytes_in(&sum, GPUIO_ROW_ROUTE), total);
	KUNIT_EXPECT_EQ(test, bytes_in(&sum, GPUIO_ROW_STATS), total);
	KUNIT_EXPECT_GE(test, sum.nr_rows, GPUIO_MAX_ROWS);
	KUNIT_EXPECT_LE(test, sum.nr_rows, GPUIO_MAX_ROWS + 3 * 2);
	gpuio_ledger_free(&part);
	gpuio_ledger_free(&sum);
}

static void merging_keeps_every_bucket(struct kunit *test)
{
	struct gpuio_stats *truth = kunit_kzalloc(test, sizeof(*truth), GFP_KERNEL), *stats;
	struct gpuio_ledger part = GPUIO_LEDGER(GPUIO_PAYER_NONE), sum = part;
	const struct gpuio_key key = { .kind = GPUIO_ROW_STATS };
	struct gpuio_row *row = gpuio_ledger_get(&part, key, GFP_KERNEL);
	u64 latency, bytes;
	unsigned int i;

	KUNIT_ASSERT_TRUE(test, truth && row);
	for (i = 1; i <= ROUNDS; i++) {
		latency = any_value();
		bytes = any_value();
		gpuio_stats_add_success(gpuio_stats_of(row), 0, latency, bytes, false);
		truth->latency_hist[gpuio_latency_bucket(latency)]++;
		truth->size_hist[gpuio_size_bucket(bytes)]++;
		if (i < ROUNDS && below(3))
			continue;
		KUNIT_ASSERT_EQ(test, gpuio_ledger_merge(&sum, &part, GPUIO_WANT_ALL), 0);
		gpuio_ledger_reset(&part, GPUIO_WANT_ALL);
	}
	stats = gpuio_stats_of(sum.newest);
	KUNIT_EXPECT_MEMEQ(test, stats->size_hist, truth->size_hist, sizeof(truth->size_hist));
	KUNIT_EXPECT_MEMEQ(test, stats->latency_hist, truth->latency_hist,
			   sizeof(truth->latency_hist));
	gpuio_ledger_free(&part);
	gpuio_ledger_free(&sum);
}

#define NR_PARTS	8
#define NR_DEVICES	(2 * GPUIO_MAX_ROWS)

/* Parts gain routes, are read in changing order, and are folded one by one. */
static void no_route_falls_from_one_sum_to_the_next(struct kunit *test)
{
	struct gpuio_ledger past = GPUIO_LEDGER(GPUIO_PAYER_NONE), sum = past, parts[NR_PARTS];
	u64 *shown = kunit_kzalloc(test, NR_DEVICES * sizeof(*shown), GFP_KERNEL), total = 0;
	unsigned int round, i, nr_shown = 0, kept;
	struct gpuio_ledger *part;
	struct gpuio_row *row;

	KUNIT_ASSERT_NOT_NULL(test, shown);
	for (i = 0; i < NR_PARTS; i++)
		parts[i] = past;
	for (round = 0; round < 2 * NR_PARTS; round++) {
		for (i = 0; i < GPUIO_MAX_ROWS / 4; i++) {
			struct gpuio_key key = { .device = below(NR_DEVICES) };

			row = gpuio_ledger_get(&parts[below(NR_PARTS)], key, GFP_KERNEL);
			KUNIT_ASSERT_NOT_NULL(test, row);
			row->bytes++;
			total++;
		}

		gpuio_ledger_follow(&sum, &past);
		KUNIT_ASSERT_EQ(test, gpuio_ledger_merge(&sum, &past, GPUIO_WANT_ALL), 0);
		for (i = 0; i < NR_PARTS; i++) {
			part = &parts[(round + i) % NR_PARTS];
			KUNIT_ASSERT_EQ(test, gpuio_ledger_merge(&sum, part, GPUIO_WANT_ALL), 0);
		}
		KUNIT_ASSERT_EQ(test, bytes_in(&sum, GPUIO_ROW_ROUTE), total);

		kept = nr_shown;
		gpuio_for_each_row(row, &sum) {
			if (!row->bytes)
				continue;
			KUNIT_ASSERT_GE(test, row->bytes, shown[row->key.device]);
			if (shown[row->key.device])
				kept--;
			else
				nr_shown++;
			shown[row->key.device] = row->bytes;
		}
		KUNIT_ASSERT_EQ(test, kept, 0);
		gpuio_ledger_free(&sum);

		part = &parts[below(NR_PARTS)];
		KUNIT_ASSERT_EQ(test, gpuio_ledger_merge(&past, part, GPUIO_WANT_ALL), 0);
		gpuio_ledger_free(part);
	}
	KUNIT_EXPECT_GE(test, past.nr_rows, GPUIO_MAX_ROWS);
	KUNIT_EXPECT_LE(test, nr_shown, GPUIO_MAX_ROWS + 1);
	for (i = 0; i < NR_PARTS; i++)
		gpuio_ledger_free(&parts[i]);
	gpuio_ledger_free(&past);
}

#ifdef CONFIG_X86
/* What compilers put between a call and its function's return, and what each takes off. */
static const struct piece {
	const char *code;
	u8 length;
	int popped;
} pieces[] = {
#define PIECE(text, bytes)	{ text, sizeof(text) - 1, bytes }
	PIECE("\x48\x3d\x00\xf0\xff\xff", 0),			/* cmp $-4096,%rax */
	PIECE("\x48\x89\x44\x24\x08", 0),			/* mov %rax,8(%rsp) */
	PIECE("\x64\x48\x2b\x14\x25\x28\x00\x00\x00", 0),	/* sub %fs:0x28,%rdx */
	PIECE("\x48\xb8\xc3\xc3\xc3\xc3\x5d\x5d\x5d\x5d", 0),	/* movabs */
	PIECE("\xf0\x0f\xb1\x8b\x08\x03\x00\x00", 0),		/* lock cmpxchg */
	PIECE("\xf7\x43\x10\xc3\xc3\xc3\xc3", 0),		/* testl $n,16(%rbx) */
	PIECE("\x66\x81\x38\xc3\xc3", 0),			/* cmpw $n,(%rax) */
	PIECE("\xc5\xf9\xef\xc0", 0),				/* vpxor */
	PIECE("\xe8\xc3\xc3\xc3\xc3\x89\xc7", 0),		/* call; mov */
	PIECE("\x74\x02\x0f\x0b", 0),				/* je over a ud2 */
	PIECE("\x74\x02\xeb\xfc", 0),				/* je out of a loop */
	PIECE("\xeb\x01\xc3", 0),				/* jmp over a ret */
	PIECE("\x49\x83\xc4\x08", 0),				/* add $8,%r12 */
	PIECE("\x50\x58", 0),					/* push; pop */
	PIECE("\x5b", 8),					/* pop %rbx */
	PIECE("\x41\x5d", 8),					/* pop %r13 */
	PIECE("\x48\x83\xc4\x28", 0x28),			/* add $0x28,%rsp */
	PIECE("\x48\x83\xec\x80", 0x80),			/* sub $-0x80,%rsp */
	PIECE("\x48\x81\xc4\x08\x01\x00\x00", 0x108),		/* add $0x108,%rsp */
};

static bool read_code(u8 *to, unsigned long address)
{
	return memcpy(to, (void *)address, GPUIO_X86_LONGEST);
}

static void a_frame_is_what_its_epilogue_takes_off(struct kunit *test)
{
	const struct piece *piece;
	struct gpuio_frame frame;
	unsigned int i, count;
	u8 code[128], *at;
	bool from_bp;
	int popped;

	for (i = 0; i < 10 * ROUNDS; i++) {
		at = memset(code, 0xcc, sizeof(code));
		popped = 0;
		for (count = below(8); count; count--) {
			piece = &pieces[below(ARRAY_SIZE(pieces))];
			at = memcpy(at, piece->code, piece->length) + piece->length;
			popped += piece->popped;
		}
		from_bp = below(2);
		at[0] = from_bp ? 0xc9 : 0x5d;	/* leave, or pop %rbp */
		at[1] = 0xc3;

		KUNIT_ASSERT_EQ(test, gpuio_frame_at((unsigned long)code, read_code, &frame), 0);
		KUNIT_ASSERT_EQ(test, frame.from_bp, from_bp);
		KUNIT_ASSERT_TRUE(test, frame.saves_bp);
		KUNIT_ASSERT_EQ(test, frame.bp_at, from_bp ? 0 : popped);
		KUNIT_ASSERT_EQ(test, frame.return_at, frame.bp_at + 8);
	}
}
#endif

#define MODEL_PAGES	64

static void unbind_model(u8 *gpus, u8 *firsts, unsigned int first, unsigned int size)
{
	unsigned int i, j;

	for (i = first; i < first + size; i++) {
		u8 victim = firsts[i];

		for (j = 0; victim && j < MODEL_PAGES; j++) {
			if (firsts[j] == victim) {
				firsts[j] = 0;
				gpus[j] = GPUIO_GPU_UNKNOWN;
			}
		}
	}
}

static void bindings_agree_with_a_flat_map(struct kunit *test)
{
	struct gpuio_registration object = { .kind = GPUIO_REG_BINDING }, found;
	struct gpuio_registrations *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	u8 gpus[MODEL_PAGES], firsts[MODEL_PAGES] = {};
	unsigned int i, page;

	KUNIT_ASSERT_NOT_NULL(test, table);
	gpuio_registrations_init(table, GPUIO_PAYER_NONE);
	memset(gpus, GPUIO_GPU_UNKNOWN, sizeof(gpus));

	for (i = 0; i < ROUNDS; i++) {
		object.key = below(MODEL_PAGES - 8);
		object.size = 1 + below(8);
		object.gpu = below(8);
		gpuio_registrations_unbind(table, object.key, object.size);
		unbind_model(gpus, firsts, object.key, object.size);
		if (below(3)) {
			gpuio_registration_add(table, &object);
			memset(gpus + object.key, object.gpu, object.size);
			memset(firsts + object.key, object.key + 1, object.size);
		}

		page = below(MODEL_PAGES);
		found.gpu = GPUIO_GPU_UNKNOWN;
		gpuio_registration_find(table, GPUIO_REG_BINDING, page, &found);
		KUNIT_EXPECT_EQ(test, found.gpu, gpus[page]);
		KUNIT_EXPECT_FALSE(test,
				   gpuio_registration_find(table, GPUIO_REG_BUFFER, page, &found));
	}
	gpuio_registrations_free(table);
	gpuio_registrations_free_discarded();
}

/* Shadow buffers overlap, and each key belongs to the last that begins at or before it. */
static void a_hint_changes_no_answer(struct kunit *test)
{
	const enum gpuio_registration_kind kind = GPUIO_REG_NVFS_SHADOW;
	struct gpuio_registrations *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	const struct gpuio_registration *found;
	struct gpuio_registration taken;
	u8 sizes[MODEL_PAGES] = {};
	struct gpuio_hint hint = {};
	int i, key, first, answer;

	KUNIT_ASSERT_NOT_NULL(test, table);
	gpuio_registrations_init(table, GPUIO_PAYER_NONE);

	for (i = 0; i < 10 * ROUNDS; i++) {
		key = below(MODEL_PAGES);
		if (!below(40)) {
			sizes[key] = 1 + below(MODEL_PAGES / 2);
			gpuio_registration_add(table, &(struct gpuio_registration){
				key, sizes[key], kind });
		} else if (!below(8)) {
			sizes[key] = 0;
			gpuio_registration_take(table, kind, key, &taken);
		}

		rcu_read_lock();
		found = gpuio_registration_recall(table, kind, key, &hint);
		answer = found ? found->key : -1;
		rcu_read_unlock();
		for (first = key; first >= 0 && !sizes[first]; first--)
			;
		if (first >= 0 && key >= first + sizes[first])
			first = -1;
		KUNIT_ASSERT_EQ(test, answer, first);
	}
	gpuio_registrations_free(table);
	gpuio_registrations_free_discarded();
}

/* Most intervals are short and recent, and a few reach far back. A bitmap has the true union. */
static void check_timeline(struct kunit *test, u64 tick, unsigned int count, unsigned int percent)
{
	static DECLARE_BITMAP(busy, 32 * ROUNDS);
	unsigned int i, now = 0, start, end;
	struct gpuio_timeline line = {};
	u64 before = 0, truth;

	bitmap_zero(busy, 32 * ROUNDS);
	for (i = 0; i < count; i++) {
		now += 1 + below(31);
		end = now - min(now - 1, below(4) ? 0 : below(64));
		start = end - min(end, 1 + (below(100) ? below(16) : below(1000)));
		bitmap_set(busy, start, end - start);
		gpuio_timeline_add(&line, start * tick, end * tick);
		KUNIT_ASSERT_GE(test, gpuio_timeline_total(&line), before);
		before = gpuio_timeline_total(&line);
	}
	truth = bitmap_weight(busy, 32 * ROUNDS) * tick;
	KUNIT_EXPECT_LE(test, max(before, truth) - min(before, truth), truth / 100 * percent);
}

static void a_timeline_measures_the_union(struct kunit *test)
{
	u64 tick;

	for (tick = 1000; tick <= 1000ULL * NSEC_PER_SEC; tick *= 1000) {
		check_timeline(test, tick, GPUIO_TIMELINE_POINTS / 2, 0);
		check_timeline(test, tick, ROUNDS, 2);
	}
}

#define TIMED	3
#define TICKS	64

/* Few intervals, so that times are exact. @busy gets a bit for each tick on each device. */
static void keep_busy(struct gpuio_io_time *time, u64 *busy)
{
	unsigned int count = below(4), devices = 1 + below(TIMED), first = below(TIMED);
	unsigned int device, start, end;
	bool at_once;

	while (count--) {
		device = (first + below(devices)) % TIMED;
		start = below(TICKS);
		end = start + 1 + below(TICKS - start);
		busy[device] |= GENMASK_ULL(end - 1, start);
		at_once = below(4);
		local_irq_disable();
		if (!at_once)
			gpuio_io_time_add(time, GPUIO_ALL_STORAGE, false, start, end);
		gpuio_io_time_add(time, device, at_once, start, end);
		local_irq_enable();
	}
}

static void a_scope_has_the_time_of_each_device_and_of_all(struct kunit *test)
{
	unsigned int i, device;
	struct gpuio_row *row;

	for (i = 0; i < ROUNDS; i++) {
		struct gpuio_ledger sum = GPUIO_LEDGER(GPUIO_PAYER_NONE);
		u64 busy[TIMED] = {}, shown[TIMED] = {}, all = 0, total;
		struct gpuio_io_time watch = {}, process = {};

		gpuio_io_time_init(&watch, GPUIO_PAYER_OVERDRAW);
		gpuio_io_time_init(&process, GPUIO_PAYER_OVERDRAW);
		keep_busy(&watch, busy);
		keep_busy(&process, busy);
		gpuio_io_time_merge(&watch, &process);
		keep_busy(&watch, busy);

		KUNIT_ASSERT_EQ(test, gpuio_io_time_read(&watch, &total, &sum), 0);
		gpuio_for_each_row(row, &sum)
			shown[row->key.device] = row->latency_sum;
		for (device = 0; device < TIMED; device++) {
			KUNIT_ASSERT_EQ(test, shown[device], hweight64(busy[device]));
			all |= busy[device];
		}
		KUNIT_ASSERT_EQ(test, total, hweight64(all));
		gpuio_ledger_free(&sum);
		gpuio_io_time_free(&watch);
		gpuio_io_time_free(&process);
	}
}

static void coverage_has_the_gravest_cause_and_the_first_time(struct kunit *test)
{
	const unsigned int path = GPUIO_ACCT_PATH_FALLBACK;
	unsigned int i, count, cause, lowest;
	struct gpuio_coverage coverage;
	static struct gpuio_gaps sum;
	u64 time, first;

	for (i = 0; i < ROUNDS; i++) {
		memset(&sum, 0, sizeof(sum));
		lowest = GPUIO_MEASURED;
		first = U64_MAX;
		for (count = 1 + below(4); count; count--) {
			struct gpuio_gaps part = {};

			cause = below(GPUIO_MEASURED);
			time = 1 + below(1000);
			gpuio_gaps_mark(&part, path, gpuio_cause_priority[cause], time);
			gpuio_gaps_merge(&sum, &part);
			lowest = min(lowest, cause);
			first = min(first, time);
		}
		KUNIT_EXPECT_EQ(test, gpuio_gaps_judge(&sum, path, 1).state,
				GPUIO_ACCT_COVERAGE_STATE_NONE);

		gpuio_gaps_mark(&sum, path, GPUIO_MEASURED, 1);
		coverage = gpuio_gaps_judge(&sum, path, 1);
		KUNIT_EXPECT_EQ(test, coverage.state, GPUIO_ACCT_COVERAGE_STATE_PARTIAL);
		KUNIT_EXPECT_EQ(test, coverage.cause, gpuio_cause_priority[lowest]);
		KUNIT_EXPECT_EQ(test, coverage.since, first);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(values_lie_between_their_bucket_edges),
	KUNIT_CASE(latency_edges_are_a_quarter_apart_at_most),
	KUNIT_CASE(merging_loses_no_byte),
	KUNIT_CASE(merging_keeps_every_bucket),
	KUNIT_CASE(no_route_falls_from_one_sum_to_the_next),
#ifdef CONFIG_X86
	KUNIT_CASE(a_frame_is_what_its_epilogue_takes_off),
#endif
	KUNIT_CASE(bindings_agree_with_a_flat_map),
	KUNIT_CASE(a_hint_changes_no_answer),
	KUNIT_CASE(a_timeline_measures_the_union),
	KUNIT_CASE(a_scope_has_the_time_of_each_device_and_of_all),
	KUNIT_CASE(coverage_has_the_gravest_cause_and_the_first_time),
	{}
};

static struct kunit_suite suite = {
	.name = "gpuio_acct",
	.init = seed,
	.test_cases = cases,
};

kunit_test_suite(suite);
