/* SPDX-License-Identifier: MIT */
/* The counters of a report, and the rates and percentiles that follow from them. */
#ifndef REPORT_FIGURES_H
#define REPORT_FIGURES_H

#include "document.h"

/* As many bytes as the settings and logs of any program. */
#define ODDS_AND_ENDS	(256 << 10)

/* These hold each byte once. The first LIBRARY_PATHS of them are I/O for a GPU for certain. */
enum { LIBRARY_PATHS = 3, BYTE_PATHS };
extern const char *const byte_paths[BYTE_PATHS];

/* By GPUIO_ACCT_DIRECTION_*. */
enum { DIRECTIONS = 2 };
extern const char *const directions[DIRECTIONS];

/**
 * struct counter - A member of &struct gpuio_counters
 * @name: in a path's JSON, or NULL if it is not there
 * @offset: of the member
 * @kind: how it behaves over an interval
 */
struct counter {
	const char *name;
	size_t offset;
	enum { COUNTER_SUM = 1, COUNTER_GAUGE, COUNTER_EXTREME } kind;
};

/* Those with a name come first. Ends with an entry without a kind. */
extern const struct counter counters[];

static inline uint64_t *counter_in(struct gpuio_counters *all, const struct counter *counter)
{
	return (uint64_t *)((char *)all + counter->offset);
}

/* Of one direction, a route or a cause. The bytes include those from the page cache. */
struct gpuio_counters counters_of(struct json_object *json);

/* Of an object with "read" and "write". @direction may be NULL for both. */
struct gpuio_counters path_counters(struct json_object *path, const char *direction);

static inline struct gpuio_counters report_counters(const struct report *report, const char *path,
						    const char *direction)
{
	return path_counters(member(report->json, path), direction);
}

uint64_t report_bytes(const struct report *report, const char *path);

/* Of the first @paths of byte_paths[]. */
struct gpuio_counters report_total(const struct report *report, int paths, const char *direction);

bool counters_are_idle(const struct gpuio_counters *sum);
bool counters_outrank(const struct gpuio_counters *a, const struct gpuio_counters *b);

/* Whether it has nothing but bypass. */
bool report_is_idle(const struct report *report);

/* Whether a list has nothing to say of it: only the settings and logs that any program has. */
bool report_is_blank(const struct report *report);

/* How often a library would not start or take a file. */
uint64_t report_refusals(const struct report *report);

/* The time of an interval or a block, over which its rates are taken; or else 0. */
uint64_t report_span(const struct report *report);

/* @amount by the wall clock: over @span or, if that is 0, from the first transfer to the last. */
double per_second(const struct gpuio_counters *sum, uint64_t amount, uint64_t span);

static inline uint64_t rounded(double value)
{
	return value <= 0 ? 0 : value < MAX_FIGURE ? (uint64_t)(value + 0.5) : MAX_FIGURE;
}

#define put_rounded(json, key, value) put_number(json, key, rounded(value))

/* Adds "ops", "errors" and "bytes". */
void put_amounts(struct json_object *json, const struct gpuio_counters *sum);
void put_rates(struct json_object *json, const struct gpuio_counters *sum, uint64_t span);

/* A histogram's counts, or its edges. */
struct histogram {
	unsigned int count;
	uint64_t value[GPUIO_MAX_BUCKETS];
};

/* Add a list of numbers to @sum, which starts out as zeros. */
void histogram_add(struct histogram *sum, struct json_object *list);

/* gpuio_percentile(), but not above @sum's greatest latency if that is known. */
uint64_t latency_percentile(const struct gpuio_buckets *edges, const uint64_t *counts,
			    const struct gpuio_counters *sum, double percent);

/* Adds "latency_p50_ns" and "latency_p99_ns". */
void put_percentiles(struct json_object *json, const struct gpuio_buckets *edges,
		     const uint64_t *counts, const struct gpuio_counters *sum);

/* Of all paths but bypass, from the histograms; 0 without those. */
uint64_t report_p99_of_histograms(const struct report *report);

#endif
