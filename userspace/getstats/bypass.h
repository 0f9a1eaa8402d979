/* SPDX-License-Identifier: GPL-2.0 */
/* The figures on file I/O that went past the libraries. Nothing here does I/O. */
#ifndef GETSTATS_BYPASS_H
#define GETSTATS_BYPASS_H

#include "gaps.h"

/**
 * struct bypass - Some such I/O
 * @moved: in each direction; the bytes that were read are only those that came from storage
 * @cached: the other bytes that were read
 */
struct bypass {
	struct gpuio_counters moved[DIRECTIONS];
	uint64_t cached;
};

static inline uint64_t bypass_read(struct bypass bypass)
{
	return bypass.moved[GPUIO_ACCT_DIRECTION_READ].bytes + bypass.cached;
}

static inline uint64_t bypass_bytes(struct bypass bypass)
{
	return bypass_read(bypass) + bypass.moved[GPUIO_ACCT_DIRECTION_WRITE].bytes;
}

/* A row for each storage, for rows_free(), the largest first. Its bytes are bypass_bytes(). */
struct gpuio_row *report_bypassed_storage(const struct report *report);

/* On the storage of such a row; or with NULL, on all. */
struct bypass report_bypass(const struct report *report, const struct gpuio_row *storage);

/* Whether a list has nothing to say of it: only the settings and logs that any program has. */
bool report_is_blank(const struct report *report);

#endif
