/* SPDX-License-Identifier: MIT */
/*
 * The three levels of hipFileGetStatsL1..3() and cuFileGetStatsL1..3(), for any
 * process. The structs have the vendors' fields in the vendors' order, and their
 * sizes are fixed.
 */
#ifndef GPUIO_LEVELS_H
#define GPUIO_LEVELS_H

#include <gpuio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUIO_MAX_GPUS		16
#define GPUIO_UUID_LEN		16
#define GPUIO_SIZE_BUCKETS	32

/**
 * enum gpuio_validity - What a field is worth
 * @GPUIO_INVALID: it was not measured, and is 0
 * @GPUIO_PARTIAL: some of the I/O is missing from it
 * @GPUIO_VALID: it is complete
 */
enum gpuio_validity {
	GPUIO_INVALID,
	GPUIO_PARTIAL,
	GPUIO_VALID,
};

/**
 * struct gpuio_op_counter - How often something was done
 * @ok: successes
 * @err: failures
 */
struct gpuio_op_counter {
	uint64_t ok;
	uint64_t err;
};

/**
 * struct gpuio_stats_l1 - Totals
 * @read_ops: synchronous library calls or, if no calls or batches were probed, transfers
 * @write_ops: likewise
 * @hdl_register_ops: calls of HandleRegister
 * @hdl_deregister_ops: calls of HandleDeregister
 * @buf_register_ops: calls of BufRegister
 * @buf_deregister_ops: calls of BufDeregister
 * @read_bytes: moved by @read_ops; a short read counts what it got
 * @write_bytes: moved by @write_ops
 * @read_bw_bytes_per_sec: bytes over summed latency, which is too low by the queue depth
 * @write_bw_bytes_per_sec: likewise
 * @read_lat_avg_us: over successes
 * @write_lat_avg_us: likewise
 * @read_ops_per_sec: from the start of the first read to the end of the last
 * @write_ops_per_sec: likewise
 * @read_lat_sum_us: over successes
 * @write_lat_sum_us: likewise
 * @batch_submit_ops: calls of BatchIOSubmit
 * @batch_complete_ops: submissions whose entries have all succeeded; partial while any has not
 * @batch_setup_ops: calls of BatchIOSetUp
 * @batch_cancel_ops: calls of BatchIOCancel
 * @batch_destroy_ops: calls of BatchIODestroy
 * @batch_enqueued_ops: entries submitted
 * @batch_posix_enqueued_ops: entries that took the fallback, known once they complete
 * @batch_processed_ops: entries whose result was collected
 * @batch_posix_processed_ops: those of them that took the fallback
 * @batch_nvfs_submit_ops: never valid
 * @batch_p2p_submit_ops: never valid
 * @batch_aio_submit_ops: never valid
 * @batch_iouring_submit_ops: never valid
 * @batch_mixed_io_submit_ops: never valid
 * @batch_total_submit_ops: as @batch_enqueued_ops
 * @batch_read_bytes: moved by entries
 * @batch_write_bytes: likewise
 * @batch_read_bw_bytes: bytes over the entries' summed latency
 * @batch_write_bw_bytes: likewise
 * @batch_submit_lat_avg_us: of a call of BatchIOSubmit
 * @batch_completion_lat_avg_us: of an entry, from its submission to its collection
 * @batch_submit_ops_per_sec: from the first entry's start to the last one's end
 * @batch_complete_ops_per_sec: likewise
 * @batch_submit_lat_sum_us: over calls of BatchIOSubmit
 * @batch_completion_lat_sum_us: over entries
 * @last_batch_read_bytes: never valid
 * @last_batch_write_bytes: never valid
 */
struct gpuio_stats_l1 {
	struct gpuio_op_counter read_ops;
	struct gpuio_op_counter write_ops;
	struct gpuio_op_counter hdl_register_ops;
	struct gpuio_op_counter hdl_deregister_ops;
	struct gpuio_op_counter buf_register_ops;
	struct gpuio_op_counter buf_deregister_ops;
	uint64_t read_bytes;
	uint64_t write_bytes;
	uint64_t read_bw_bytes_per_sec;
	uint64_t write_bw_bytes_per_sec;
	uint64_t read_lat_avg_us;
	uint64_t write_lat_avg_us;
	uint64_t read_ops_per_sec;
	uint64_t write_ops_per_sec;
	uint64_t read_lat_sum_us;
	uint64_t write_lat_sum_us;
	struct gpuio_op_counter batch_submit_ops;
	struct gpuio_op_counter batch_complete_ops;
	struct gpuio_op_counter batch_setup_ops;
	struct gpuio_op_counter batch_cancel_ops;
	struct gpuio_op_counter batch_destroy_ops;
	struct gpuio_op_counter batch_enqueued_ops;
	struct gpuio_op_counter batch_posix_enqueued_ops;
	struct gpuio_op_counter batch_processed_ops;
	struct gpuio_op_counter batch_posix_processed_ops;
	struct gpuio_op_counter batch_nvfs_submit_ops;
	struct gpuio_op_counter batch_p2p_submit_ops;
	struct gpuio_op_counter batch_aio_submit_ops;
	struct gpuio_op_counter batch_iouring_submit_ops;
	struct gpuio_op_counter batch_mixed_io_submit_ops;
	struct gpuio_op_counter batch_total_submit_ops;
	uint64_t batch_read_bytes;
	uint64_t batch_write_bytes;
	uint64_t batch_read_bw_bytes;
	uint64_t batch_write_bw_bytes;
	uint64_t batch_submit_lat_avg_us;
	uint64_t batch_completion_lat_avg_us;
	uint64_t batch_submit_ops_per_sec;
	uint64_t batch_complete_ops_per_sec;
	uint64_t batch_submit_lat_sum_us;
	uint64_t batch_completion_lat_sum_us;
	uint64_t last_batch_read_bytes;
	uint64_t last_batch_write_bytes;
};

/**
 * struct gpuio_stats_l2 - Totals and histograms
 * @basic: level 1
 * @read_size_kb_hist: reads and batch entries below 4 KiB, below 8 KiB, ... from 64 MiB
 * @write_size_kb_hist: likewise; the last 16 buckets of both are always 0
 */
struct gpuio_stats_l2 {
	struct gpuio_stats_l1 basic;
	uint64_t read_size_kb_hist[GPUIO_SIZE_BUCKETS];
	uint64_t write_size_kb_hist[GPUIO_SIZE_BUCKETS];
};

/**
 * struct gpuio_gpu_stats - One GPU's transfers
 * @uuid: as bytes; AMD's 8 are followed by zeros
 * @read_bytes: on the fastpath and the fallback
 * @read_bw_bytes_per_sec: bytes over summed latency
 * @read_utilization: summed latency in percent of the time from the first read to the last
 * @read_duration_us: summed latency
 * @n_total_reads: the sum of the next three
 * @n_p2p_reads: bios of peer-to-peer DMA
 * @n_nvfs_reads: transfers by nvidia-fs or, as in hipFile, by AMD's AIS
 * @n_posix_reads: the library's own reads into host memory
 * @n_unaligned_reads: not aligned to 4 KiB
 * @n_dr_reads: never valid
 * @n_sparse_regions: never valid
 * @n_inline_regions: never valid
 * @n_reads_err: failed transfers, also those that the fallback made good
 * @write_bytes: as for reads
 * @write_bw_bytes_per_sec: as for reads
 * @write_utilization: as for reads
 * @write_duration_us: as for reads
 * @n_total_writes: as for reads
 * @n_p2p_writes: as for reads
 * @n_nvfs_writes: as for reads
 * @n_posix_writes: as for reads
 * @n_unaligned_writes: as for reads
 * @n_dr_writes: never valid
 * @n_writes_err: as for reads
 * @n_mmap: buffer registrations with the library, or else with nvidia-fs
 * @n_mmap_ok: those that succeeded
 * @n_mmap_err: those that failed
 * @n_mmap_free: deregistrations
 * @reg_bytes: registered now
 */
struct gpuio_gpu_stats {
	char uuid[GPUIO_UUID_LEN];
	uint64_t read_bytes;
	uint64_t read_bw_bytes_per_sec;
	uint64_t read_utilization;
	uint64_t read_duration_us;
	uint64_t n_total_reads;
	uint64_t n_p2p_reads;
	uint64_t n_nvfs_reads;
	uint64_t n_posix_reads;
	uint64_t n_unaligned_reads;
	uint64_t n_dr_reads;
	uint64_t n_sparse_regions;
	uint64_t n_inline_regions;
	uint64_t n_reads_err;
	uint64_t write_bytes;
	uint64_t write_bw_bytes_per_sec;
	uint64_t write_utilization;
	uint64_t write_duration_us;
	uint64_t n_total_writes;
	uint64_t n_p2p_writes;
	uint64_t n_nvfs_writes;
	uint64_t n_posix_writes;
	uint64_t n_unaligned_writes;
	uint64_t n_dr_writes;
	uint64_t n_writes_err;
	uint64_t n_mmap;
	uint64_t n_mmap_ok;
	uint64_t n_mmap_err;
	uint64_t n_mmap_free;
	uint64_t reg_bytes;
};

/**
 * struct gpuio_stats_l3 - Totals, histograms and GPUs
 * @detailed: level 2
 * @num_gpus: how many GPUs the process used, which need not be the first ones
 * @per_gpu_stats: by the module's number of the GPU, which is in PCI order
 */
struct gpuio_stats_l3 {
	struct gpuio_stats_l2 detailed;
	uint32_t num_gpus;
	struct gpuio_gpu_stats per_gpu_stats[GPUIO_MAX_GPUS];
};

/**
 * gpuio_get_stats_l1() - Read a process's statistics at level 1
 * @conn: the connection
 * @pid: a process that the caller may see
 * @stats: receives them
 * @valid: receives an &enum gpuio_validity in place of each number; may be NULL
 *
 * Return: as gpuio_get().
 */
int gpuio_get_stats_l1(struct gpuio *conn, pid_t pid, struct gpuio_stats_l1 *stats,
		       struct gpuio_stats_l1 *valid);

/**
 * gpuio_get_stats_l2() - Read a process's statistics at level 2
 * @conn: the connection
 * @pid: a process that the caller may see
 * @stats: receives them
 * @valid: receives an &enum gpuio_validity in place of each number; may be NULL
 *
 * Return: as gpuio_get().
 */
int gpuio_get_stats_l2(struct gpuio *conn, pid_t pid, struct gpuio_stats_l2 *stats,
		       struct gpuio_stats_l2 *valid);

/**
 * gpuio_get_stats_l3() - Read a process's statistics at level 3
 * @conn: the connection
 * @pid: a process that the caller may see
 * @stats: receives them
 * @valid: receives an &enum gpuio_validity in place of each number; may be NULL
 *
 * Return: as gpuio_get().
 */
int gpuio_get_stats_l3(struct gpuio *conn, pid_t pid, struct gpuio_stats_l3 *stats,
		       struct gpuio_stats_l3 *valid);

#ifdef __cplusplus
}
#endif

#endif /* GPUIO_LEVELS_H */
