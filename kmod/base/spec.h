/* SPDX-License-Identifier: GPL-2.0 */
/* Made by uapi/generate.py from gpuio_acct.yaml. Do not edit. */

#ifndef GPUIO_SPEC_H
#define GPUIO_SPEC_H

#define GPUIO_NR_PATHS 7
#define GPUIO_NR_SOURCES 5
#define GPUIO_NR_DIRECTIONS 2
#define GPUIO_NR_SOURCE_STATES 5
#define GPUIO_NR_COVERAGE_STATES 3
#define GPUIO_NR_CAUSES 22
#define GPUIO_NR_REASONS 16
#define GPUIO_NR_VIAS 3
#define GPUIO_NR_EVENTS 18
#define GPUIO_NR_LOSS_KINDS 7
#define GPUIO_NR_SHARES 3
#define GPUIO_NR_APIS 2
#define GPUIO_NR_FUNCTIONS 17
#define GPUIO_NR_ENDINGS 4

/* Bounds on a set's attributes, less their nests' contents and unlimited data. */
#define GPUIO_STATUS_SIZE 172
#define GPUIO_SOURCE_SIZE 48
#define GPUIO_LOSS_SIZE 24
#define GPUIO_COVERAGE_SIZE 40
#define GPUIO_RECORD_SIZE 332
#define GPUIO_ROW_SIZE 316
#define GPUIO_LIBRARY_SIZE 4172
#define GPUIO_FILE_SIZE 108
#define GPUIO_SETUP_SIZE 48
#define GPUIO_GAP_SIZE 48

#define GPUIO_PATH_NAMES \
	{ "fastpath", "fallback", "unclassified", "call", "batch", "bypass", "cache", }

#define GPUIO_SOURCE_NAMES \
	{ "p2pdma", "ais", "nvfs", "library", "file", }

#define GPUIO_DIRECTION_NAMES \
	{ "read", "write", }

/* The plain counters of a stats row. */
#define GPUIO_STATS_MEMBERS \
	struct { \
		u64 unaligned; \
		u64 latency_max; \
		u64 first_time; \
		u64 last_time; \
	}

#define GPUIO_STATS_EACH(stats, each) \
	do { \
		each((stats)->unaligned, GPUIO_ACCT_A_ROW_UNALIGNED); \
		each((stats)->latency_max, GPUIO_ACCT_A_ROW_LATENCY_MAX); \
		each((stats)->first_time, GPUIO_ACCT_A_ROW_FIRST_TIME); \
		each((stats)->last_time, GPUIO_ACCT_A_ROW_LAST_TIME); \
	} while (0)

#define GPUIO_STATS_MERGE(to, from) \
	do { \
		(to)->unaligned = merge_sum((to)->unaligned, (from)->unaligned); \
		(to)->latency_max = merge_greatest((to)->latency_max, (from)->latency_max); \
		(to)->first_time = merge_least((to)->first_time, (from)->first_time); \
		(to)->last_time = merge_greatest((to)->last_time, (from)->last_time); \
	} while (0)

#endif /* GPUIO_SPEC_H */
