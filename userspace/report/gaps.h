/* SPDX-License-Identifier: MIT */
/* How much of each path a report holds. */
#ifndef REPORT_GAPS_H
#define REPORT_GAPS_H

#include "document.h"

#define NO_LIMIT UINT64_MAX

enum extent { COMPLETE, PARTIAL, NOT_MEASURED };

/* In JSON. */
extern const char *const extent_names[NOT_MEASURED + 2];

/**
 * struct coverage - Of one path
 * @state: how much of it was measured
 * @cause: of the gaps, or ""
 * @since: when that state began
 * @until: when the last gap ended, or NO_LIMIT
 * @missed: the most bytes that the gaps hid, or NO_LIMIT
 */
struct coverage {
	enum extent state;
	const char *cause;
	uint64_t since;
	uint64_t until;
	uint64_t missed;
};

/* Of a member of "coverage". NULL was not measured, for no known cause. */
struct coverage coverage_of(struct json_object *json);

/* Of any path with counters. */
struct coverage report_coverage(const struct report *report, const char *path);

static inline bool report_measures(const struct report *report, const char *path)
{
	return report_coverage(report, path).state != NOT_MEASURED;
}

static inline bool has_cause(struct coverage coverage, const char *cause)
{
	return !strcmp(coverage.cause, cause);
}

/* Whether it was saved by a version that knew no bypass, and so is on the libraries' I/O alone. */
static inline bool report_predates_bypass(const struct report *report)
{
	return !member(inherited(report, "coverage"), "bypass");
}

/* Whether something keeps probes out of it, so that attaching them would not help. */
bool report_bars_probes(const struct report *report);

static inline uint64_t add_limits(uint64_t a, uint64_t b)
{
	return a > NO_LIMIT - b ? NO_LIMIT : a + b;
}

#endif
