/* SPDX-License-Identifier: MIT */
/* Made by uapi/generate.py from gpuio_acct.yaml. Do not edit. */

#ifndef GPUIO_COUNTERS_H
#define GPUIO_COUNTERS_H

#include <stdint.h>

/* Totals of transfers. Its size is fixed. */
struct gpuio_counters {
	/* Successes. */
	uint64_t ops;
	uint64_t errors;
	/* Also those moved before a failure. */
	uint64_t bytes;
	/* Successes not aligned to 4 KiB. */
	uint64_t unaligned;
	/* Over successes. */
	uint64_t latency_sum;
	uint64_t latency_max;
	/* When the first transfer began. */
	uint64_t first_time;
	/* When the last transfer ended. */
	uint64_t last_time;
	uint64_t in_flight;
	/* Of the transfers in flight. */
	uint64_t oldest_age;
	/*
	 * In bypass rows of reads. What storage moved for them, read-ahead
	 * included.
	 */
	uint64_t fetched;
	/*
	 * In route and bypass rows. Files whose first success in a process
	 * is in this row.
	 */
	uint64_t files;
	uint64_t reserved[2];
};

#endif /* GPUIO_COUNTERS_H */
