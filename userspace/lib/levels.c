// SPDX-License-Identifier: MIT
/* From a record to the vendors' structs. */
#include <string.h>

#include "gpuio_levels.h"

#define NS_PER_US	1000
#define NS_PER_SEC	1000000000

/**
 * struct fill - Both results in the making
 * @record: the process's
 * @stats: the values
 * @valid: their validity, at the same offsets
 * @fast: that of the fastpath's figures
 * @slow: that of the fallback's
 * @library: that of all that only the libraries' probes see
 */
struct fill {
	const struct gpuio_record *record;
	struct gpuio_stats_l3 stats;
	struct gpuio_stats_l3 valid;
	enum gpuio_validity fast;
	enum gpuio_validity slow;
	enum gpuio_validity library;
};

static void set(struct fill *fill, uint64_t *field, uint64_t value, enum gpuio_validity validity)
{
	*field = validity ? value : 0;
	*(uint64_t *)((char *)&fill->valid + ((char *)field - (char *)&fill->stats)) = validity;
}

static void set_ops(struct fill *fill, struct gpuio_op_counter *field, struct gpuio_counters sum,
		    enum gpuio_validity validity)
{
	set(fill, &field->ok, sum.ops, validity);
	set(fill, &field->err, sum.errors, validity);
}

/* The field of a pair that is for @direction. */
#define EITHER(read, write) (direction == GPUIO_ACCT_DIRECTION_READ ? &(read) : &(write))

static enum gpuio_validity validity_of(const struct gpuio_record *record, int path)
{
	int state = gpuio_coverage(record, path)->state;

	if (state == GPUIO_ACCT_COVERAGE_STATE_NONE)
		return GPUIO_INVALID;
	return state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE ? GPUIO_VALID : GPUIO_PARTIAL;
}

static enum gpuio_validity of_sum(enum gpuio_validity a, enum gpuio_validity b)
{
	return a == b ? a : GPUIO_PARTIAL;
}

static enum gpuio_validity lowered(enum gpuio_validity validity, bool missing)
{
	return validity && missing ? GPUIO_PARTIAL : validity;
}

static uint64_t ratio(uint64_t amount, uint64_t scale, uint64_t divisor)
{
	return divisor ? (__uint128_t)amount * scale / divisor : 0;
}

static uint64_t wall_time(struct gpuio_counters sum)
{
	return sum.last_time > sum.first_time ? sum.last_time - sum.first_time : 0;
}

static struct gpuio_filter rows_on(int path, int direction, int gpu)
{
	return (struct gpuio_filter){ path, GPUIO_ANY, direction, gpu, GPUIO_ANY, GPUIO_ANY };
}

static struct gpuio_counters transfers(const struct fill *fill, int path, int direction, int gpu)
{
	struct gpuio_filter filter = rows_on(path, direction, gpu);

	return gpuio_sum(fill->record->stats, &filter);
}

static struct gpuio_counters events(const struct fill *fill, int event, int gpu)
{
	struct gpuio_filter filter = rows_on(GPUIO_ANY, GPUIO_ANY, gpu);

	filter.event = event;
	return gpuio_sum(fill->record->events, &filter);
}

static bool happened(struct gpuio_counters sum)
{
	return sum.ops || sum.errors || sum.bytes;
}

static bool has_calls(const struct fill *fill)
{
	return happened(transfers(fill, GPUIO_ACCT_PATH_CALL, GPUIO_ANY, GPUIO_ANY)) ||
	       happened(transfers(fill, GPUIO_ACCT_PATH_BATCH, GPUIO_ANY, GPUIO_ANY));
}

/* Probes in some other copy of the library tell nothing of this process. */
static enum gpuio_validity validity_of_calls(const struct fill *fill)
{
	if (fill->record->call_coverage.cause == GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY &&
	    !has_calls(fill))
		return GPUIO_INVALID;
	return validity_of(fill->record, GPUIO_ACCT_PATH_CALL);
}

static void fill_direction(struct fill *fill, int direction)
{
	bool calls = has_calls(fill);
	enum gpuio_validity validity = calls ? fill->library : of_sum(fill->fast, fill->slow);
	/* Without calls, the rows are those of the fastpath and the fallback. */
	int path = calls ? GPUIO_ACCT_PATH_CALL : GPUIO_ANY;
	struct gpuio_counters sum = transfers(fill, path, direction, GPUIO_ANY);
	struct gpuio_filter filter = rows_on(path, direction, GPUIO_ANY);
	struct gpuio_stats_l2 *l2 = &fill->stats.detailed;
	struct gpuio_stats_l1 *l1 = &l2->basic;
	uint64_t sizes[GPUIO_MAX_BUCKETS], entries[GPUIO_MAX_BUCKETS];

	set_ops(fill, EITHER(l1->read_ops, l1->write_ops), sum, validity);
	set(fill, EITHER(l1->read_bytes, l1->write_bytes), sum.bytes, validity);
	set(fill, EITHER(l1->read_bw_bytes_per_sec, l1->write_bw_bytes_per_sec),
	    ratio(sum.bytes, NS_PER_SEC, sum.latency_sum), validity);
	set(fill, EITHER(l1->read_lat_avg_us, l1->write_lat_avg_us),
	    ratio(sum.latency_sum / NS_PER_US, 1, sum.ops), validity);
	set(fill, EITHER(l1->read_ops_per_sec, l1->write_ops_per_sec),
	    ratio(sum.ops, NS_PER_SEC, wall_time(sum)), validity);
	set(fill, EITHER(l1->read_lat_sum_us, l1->write_lat_sum_us), sum.latency_sum / NS_PER_US,
	    validity);

	gpuio_sum_hist(fill->record->stats, &filter, GPUIO_HIST_SIZE, sizes);
	filter.path = GPUIO_ACCT_PATH_BATCH;
	gpuio_sum_hist(fill->record->stats, &filter, GPUIO_HIST_SIZE, entries);
	for (int i = 0; i < GPUIO_SIZE_BUCKETS; i++)
		set(fill, EITHER(l2->read_size_kb_hist[i], l2->write_size_kb_hist[i]),
		    sizes[i] + entries[i], validity);

	sum = transfers(fill, GPUIO_ACCT_PATH_BATCH, direction, GPUIO_ANY);
	set(fill, EITHER(l1->batch_read_bytes, l1->batch_write_bytes), sum.bytes, fill->library);
	set(fill, EITHER(l1->batch_read_bw_bytes, l1->batch_write_bw_bytes),
	    ratio(sum.bytes, NS_PER_SEC, sum.latency_sum), fill->library);
}

/* The module counts entries, and each one that is not collected may hold up another batch. */
static void fill_completions(struct fill *fill, uint64_t submits, struct gpuio_counters entries)
{
	uint64_t enqueued = events(fill, GPUIO_ACCT_EVENT_BATCH_ENQUEUE, GPUIO_ANY).ops;
	uint64_t open = enqueued > entries.ops ? enqueued - entries.ops : 0;
	struct gpuio_counters done = { .ops = submits > open ? submits - open : 0 };
	enum gpuio_validity validity = lowered(fill->library, open);
	struct gpuio_stats_l1 *l1 = &fill->stats.detailed.basic;

	set_ops(fill, &l1->batch_complete_ops, done, validity);
	set(fill, &l1->batch_complete_ops_per_sec, ratio(done.ops, NS_PER_SEC, wall_time(entries)),
	    validity);
}

static void fill_operations(struct fill *fill)
{
	struct gpuio_counters entries =
		transfers(fill, GPUIO_ACCT_PATH_BATCH, GPUIO_ANY, GPUIO_ANY);
	struct gpuio_counters submits = events(fill, GPUIO_ACCT_EVENT_BATCH_SUBMIT, GPUIO_ANY);
	struct gpuio_stats_l1 *l1 = &fill->stats.detailed.basic;
	enum gpuio_validity validity = fill->library;
	const struct {
		struct gpuio_op_counter *field;
		int event;
	} counted[] = {
		{ &l1->hdl_register_ops, GPUIO_ACCT_EVENT_HANDLE_REGISTER },
		{ &l1->hdl_deregister_ops, GPUIO_ACCT_EVENT_HANDLE_DEREGISTER },
		{ &l1->buf_register_ops, GPUIO_ACCT_EVENT_BUF_REGISTER },
		{ &l1->buf_deregister_ops, GPUIO_ACCT_EVENT_BUF_DEREGISTER },
		{ &l1->batch_submit_ops, GPUIO_ACCT_EVENT_BATCH_SUBMIT },
		{ &l1->batch_setup_ops, GPUIO_ACCT_EVENT_BATCH_SETUP },
		{ &l1->batch_cancel_ops, GPUIO_ACCT_EVENT_BATCH_CANCEL },
		{ &l1->batch_destroy_ops, GPUIO_ACCT_EVENT_BATCH_DESTROY },
		{ &l1->batch_enqueued_ops, GPUIO_ACCT_EVENT_BATCH_ENQUEUE },
		{ &l1->batch_posix_enqueued_ops, GPUIO_ACCT_EVENT_BATCH_FALLBACK },
		{ &l1->batch_posix_processed_ops, GPUIO_ACCT_EVENT_BATCH_FALLBACK },
		{ &l1->batch_total_submit_ops, GPUIO_ACCT_EVENT_BATCH_ENQUEUE },
	};

	for (size_t i = 0; i < sizeof(counted) / sizeof(*counted); i++)
		set_ops(fill, counted[i].field, events(fill, counted[i].event, GPUIO_ANY),
			validity);
	set_ops(fill, &l1->batch_processed_ops, entries, validity);
	set(fill, &l1->batch_submit_lat_sum_us, submits.latency_sum / NS_PER_US, validity);
	set(fill, &l1->batch_submit_lat_avg_us, ratio(l1->batch_submit_lat_sum_us, 1, submits.ops),
	    validity);
	set(fill, &l1->batch_completion_lat_sum_us, entries.latency_sum / NS_PER_US, validity);
	set(fill, &l1->batch_completion_lat_avg_us,
	    ratio(l1->batch_completion_lat_sum_us, 1, entries.ops), validity);
	set(fill, &l1->batch_submit_ops_per_sec, ratio(submits.ops, NS_PER_SEC, wall_time(entries)),
	    validity);
	fill_completions(fill, submits.ops, entries);
}

/* Some transfers on @path may be this GPU's, though they are not in its row. */
static bool unplaced(const struct fill *fill, int path, int direction, int gpu)
{
	return happened(transfers(fill, path, direction, GPUIO_NONE)) ||
	       happened(transfers(fill, GPUIO_ACCT_PATH_UNCLASSIFIED, direction, GPUIO_NONE)) ||
	       happened(transfers(fill, GPUIO_ACCT_PATH_UNCLASSIFIED, direction, gpu));
}

static void fill_gpu_direction(struct fill *fill, int gpu, int direction)
{
	struct gpuio_counters sum = transfers(fill, GPUIO_ACCT_PATH_FASTPATH, direction, gpu);
	struct gpuio_counters posix = transfers(fill, GPUIO_ACCT_PATH_FALLBACK, direction, gpu);
	struct gpuio_filter filter = rows_on(GPUIO_ACCT_PATH_FASTPATH, direction, gpu);
	struct gpuio_gpu_stats *g = &fill->stats.per_gpu_stats[gpu];
	enum gpuio_validity fast, slow, both;
	uint64_t p2p;

	fast = lowered(fill->fast, unplaced(fill, GPUIO_ACCT_PATH_FASTPATH, direction, gpu));
	slow = lowered(fill->slow, unplaced(fill, GPUIO_ACCT_PATH_FALLBACK, direction, gpu));
	both = of_sum(fast, slow);
	filter.source = GPUIO_ACCT_SOURCE_P2PDMA;
	p2p = gpuio_sum(fill->record->stats, &filter).ops;

	set(fill, EITHER(g->n_p2p_reads, g->n_p2p_writes), p2p, fast);
	set(fill, EITHER(g->n_nvfs_reads, g->n_nvfs_writes), sum.ops - p2p, fast);
	set(fill, EITHER(g->n_posix_reads, g->n_posix_writes), posix.ops, slow);
	gpuio_add(&sum, &posix);
	set(fill, EITHER(g->n_total_reads, g->n_total_writes), sum.ops, both);
	set(fill, EITHER(g->n_unaligned_reads, g->n_unaligned_writes), sum.unaligned, both);
	set(fill, EITHER(g->n_reads_err, g->n_writes_err), sum.errors, both);
	set(fill, EITHER(g->read_bytes, g->write_bytes), sum.bytes, both);
	set(fill, EITHER(g->read_bw_bytes_per_sec, g->write_bw_bytes_per_sec),
	    ratio(sum.bytes, NS_PER_SEC, sum.latency_sum), both);
	set(fill, EITHER(g->read_utilization, g->write_utilization),
	    ratio(sum.latency_sum, 100, wall_time(sum)), both);
	set(fill, EITHER(g->read_duration_us, g->write_duration_us), sum.latency_sum / NS_PER_US,
	    both);
}

static void fill_registrations(struct fill *fill, int gpu)
{
	/* One registration with cuFile makes several with nvidia-fs, so the two are not added. */
	bool nvfs = !happened(events(fill, GPUIO_ACCT_EVENT_BUF_REGISTER, GPUIO_ANY)) &&
		    happened(events(fill, GPUIO_ACCT_EVENT_NVFS_MAP, GPUIO_ANY));
	int add = nvfs ? GPUIO_ACCT_EVENT_NVFS_MAP : GPUIO_ACCT_EVENT_BUF_REGISTER;
	int remove = nvfs ? GPUIO_ACCT_EVENT_NVFS_UNMAP : GPUIO_ACCT_EVENT_BUF_DEREGISTER;
	int gauge = nvfs ? GPUIO_ACCT_EVENT_NVFS_MAPPED : GPUIO_ACCT_EVENT_BUF_REGISTERED;
	enum gpuio_validity validity = lowered(nvfs ? fill->fast : fill->library,
					       happened(events(fill, add, GPUIO_NONE)));
	struct gpuio_gpu_stats *g = &fill->stats.per_gpu_stats[gpu];
	struct gpuio_counters added = events(fill, add, gpu);

	set(fill, &g->n_mmap, added.ops + added.errors, validity);
	set(fill, &g->n_mmap_ok, added.ops, validity);
	set(fill, &g->n_mmap_err, added.errors, validity);
	set(fill, &g->n_mmap_free, events(fill, remove, gpu).ops, validity);
	set(fill, &g->reg_bytes, events(fill, gauge, gpu).bytes, validity);
}

static int fill_gpu(struct gpuio_record *gpu, void *arg)
{
	char text[GPUIO_UUID_TEXT];
	struct fill *fill = arg;
	int number = gpu->gpu;
	bool used = happened(transfers(fill, GPUIO_ANY, GPUIO_ANY, number)) ||
		    happened(events(fill, GPUIO_ANY, number));

	if (number < 0 || number >= GPUIO_MAX_GPUS) {
		fill->valid.num_gpus = lowered(fill->valid.num_gpus, used);
		return 0;
	}
	fill->stats.num_gpus += used;
	fill_gpu_direction(fill, number, GPUIO_ACCT_DIRECTION_READ);
	fill_gpu_direction(fill, number, GPUIO_ACCT_DIRECTION_WRITE);
	fill_registrations(fill, number);
	if (gpuio_gpu_uuid(gpu->pci, text, (uint8_t *)fill->stats.per_gpu_stats[number].uuid) > 0)
		memset(fill->valid.per_gpu_stats[number].uuid, GPUIO_VALID, GPUIO_UUID_LEN);
	return 0;
}

/* Each level's struct begins with the one before, so @size tells them apart. */
static int get_stats(struct gpuio *conn, pid_t pid, void *stats, void *valid, size_t size)
{
	unsigned int want = size > sizeof(struct gpuio_stats_l1) ? GPUIO_ACCT_WANT_HISTOGRAMS : 0;
	struct gpuio_record *record;
	struct fill fill = { };
	int err = gpuio_get(conn, GPUIO_PROCESS, pid, want | GPUIO_ACCT_WANT_DETAILS, &record);

	if (err)
		return err;
	fill.record = record;
	fill.fast = validity_of(record, GPUIO_ACCT_PATH_FASTPATH);
	fill.slow = validity_of(record, GPUIO_ACCT_PATH_FALLBACK);
	fill.library = validity_of_calls(&fill);
	fill_direction(&fill, GPUIO_ACCT_DIRECTION_READ);
	fill_direction(&fill, GPUIO_ACCT_DIRECTION_WRITE);
	fill_operations(&fill);
	if (size == sizeof(struct gpuio_stats_l3)) {
		fill.valid.num_gpus =
			lowered(of_sum(fill.fast, fill.slow),
				happened(transfers(&fill, GPUIO_ANY, GPUIO_ANY, GPUIO_NONE)));
		err = gpuio_dump(conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS, fill_gpu, &fill);
	}
	gpuio_record_free(record);
	if (err)
		return err;
	memcpy(stats, &fill.stats, size);
	if (valid)
		memcpy(valid, &fill.valid, size);
	return 0;
}

int gpuio_get_stats_l1(struct gpuio *conn, pid_t pid, struct gpuio_stats_l1 *stats,
		       struct gpuio_stats_l1 *valid)
{
	return get_stats(conn, pid, stats, valid, sizeof(*stats));
}

int gpuio_get_stats_l2(struct gpuio *conn, pid_t pid, struct gpuio_stats_l2 *stats,
		       struct gpuio_stats_l2 *valid)
{
	return get_stats(conn, pid, stats, valid, sizeof(*stats));
}

int gpuio_get_stats_l3(struct gpuio *conn, pid_t pid, struct gpuio_stats_l3 *stats,
		       struct gpuio_stats_l3 *valid)
{
	return get_stats(conn, pid, stats, valid, sizeof(*stats));
}
