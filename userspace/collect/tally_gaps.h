/* SPDX-License-Identifier: GPL-2.0 */
/* How much of each path a tally holds. Nothing here does I/O. */
#ifndef COLLECT_TALLY_GAPS_H
#define COLLECT_TALLY_GAPS_H

#include "common/coverage.h"
#include "tally.h"

struct gpuio_coverage tally_coverage(const struct tally *tally, int path);
bool tally_measures(const struct tally *tally, int path);

/* The gaps of a covered_path() as one: only @until and @bytes_max are set. */
struct gpuio_gap tally_gaps(const struct tally *tally, int path);

/* Whether a process of it had a libcufile or libhipfile without probes. */
bool tally_has_unprobed_library(const struct tally *tally);

#endif
