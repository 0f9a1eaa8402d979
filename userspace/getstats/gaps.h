/* SPDX-License-Identifier: GPL-2.0 */
/* How much of each path a report holds. Nothing here does I/O. */
#ifndef GETSTATS_GAPS_H
#define GETSTATS_GAPS_H

#include "common/coverage.h"
#include "derive.h"

/* A cause of our own: the run was saved by a version that did not always count cached reads. */
#define CAUSE_CACHE_UNCOUNTED	(-3)

struct gpuio_coverage report_coverage(const struct report *report, int path);
bool report_measures(const struct report *report, int path);

/* The gaps of a covered_path() as one: only @until and @bytes_max are set. */
struct gpuio_gap report_gaps(const struct report *report, int path);

/* Whether a process of it had a libcufile or libhipfile without probes. */
bool report_has_unprobed_library(const struct report *report);

/* Whether something keeps probes out of it, so that attaching them would not help. */
bool report_bars_probes(const struct report *report);

/* Whether it was saved by a version that knew no bypass, and so is on the libraries' I/O alone. */
bool report_predates_bypass(const struct report *report);

/* UINT64_MAX is no limit, and stays so. */
static inline uint64_t add_limits(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

#endif
