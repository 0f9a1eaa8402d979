/* SPDX-License-Identifier: MIT */
/* How long a report's subject waited for I/O, and what it got for that. */
#ifndef REPORT_TIMING_H
#define REPORT_TIMING_H

#include "share.h"

/* How many "time_by_file" has. */
#define BUSIEST_FILES	16

/* Below this mean, transfers hardly overlap. */
#define ONE_IN_FLIGHT	1.5

/**
 * struct spent - An entry of "time_by_path" or a list like it, or a sum of such. Times are in ns.
 * @time: by the wall clock
 * @latency: of its transfers, added up
 * @ops: those transfers
 * @stored: the bytes that storage moved
 * @cached: those that the page cache served or took
 */
struct spent {
	double time;
	double latency;
	double ops;
	double stored;
	double cached;
};

struct spent spent_of(struct json_object *entry);
void spent_add(struct spent *sum, struct spent part);

static inline double spent_bytes(struct spent spent)
{
	return spent.stored + spent.cached;
}

/**
 * struct timing - Of a report
 * @known: it has an I/O time
 * @elapsed: its subject's life, its interval or its block
 * @all: its I/O
 * @in_flight: the mean number of transfers, on each node
 * @starting: the time in calls that start a library, added up
 * @registering: the same for those that register files and buffers, and undo that
 * @setup: the last two by the wall clock, as far as that can be told
 * @transfer: what most of the time went to: "read", "write" or "page fault"
 */
struct timing {
	bool known;
	uint64_t elapsed;
	struct spent all;
	double in_flight;
	double starting;
	double registering;
	double setup;
	const char *transfer;
};

struct timing report_timing(const struct report *report);

/* Adds "time_line" and the figures that follow from times, also to files and to the lists. */
void put_timing(const struct report *report, const struct timing *timing, struct share share);

/* For json_object_array_sort(), of entries with "io_time_ns". */
int longest_first(const void *left, const void *right);

/* Of a file's bytes that were @read from storage, those that surely came more than once. */
static inline uint64_t reread_bytes(uint64_t read, uint64_t size, uint64_t written)
{
	uint64_t once = size > written ? size : written;

	return size && read > once ? read - once : 0;
}

/* "310 MiB/s" */
struct text rate_text(double bytes, double ns);

#endif
