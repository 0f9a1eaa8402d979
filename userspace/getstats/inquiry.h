/* SPDX-License-Identifier: GPL-2.0 */
/* Which files fared badly, and why: the module's rows, put to the diagnosis and added up. */
#ifndef GETSTATS_INQUIRY_H
#define GETSTATS_INQUIRY_H

#include <limits.h>

#include "jobs.h"
#include "share.h"

/**
 * struct topic - What a cause explains: a reason, a refusal or, with neither, fastpath errors
 * @reason: for the fallback, or GPUIO_NONE
 * @event: the call that was refused, or GPUIO_NONE
 * @code: what that returned
 */
struct topic {
	int reason;
	int event;
	int code;
};

/**
 * struct cause - An obstacle, and all that it stood in the way of
 * @next: those that decided more come first
 * @topic: what it explains
 * @obstacle: its @next is of no meaning here
 * @held: all the I/O for which it held
 * @decided: the part for which no other came before it
 */
struct cause {
	struct cause *next;
	struct topic topic;
	struct obstacle *obstacle;
	struct gpuio_counters held;
	struct gpuio_counters decided;
};

/**
 * struct file - A file, or the rest
 * @record: the module's
 * @routes: those of @record, with the reasons that the diagnosis found
 * @bypass_stats: the bypass of @record, as &rows.bypass_stats
 */
struct file {
	struct gpuio_record *record;
	struct gpuio_row *routes;
	struct gpuio_row *bypass_stats;
};

/**
 * struct refusal - A call that the library refused, perhaps many times
 * @next: the next, in the order of the files
 * @topic: the call and its code
 * @file: the rest, if the call concerns none
 * @row: an event row of @file
 * @meaning: the code in words
 * @cause: the deciding one, or NULL
 */
struct refusal {
	struct refusal *next;
	struct topic topic;
	const struct file *file;
	const struct gpuio_row *row;
	const char *meaning;
	const struct cause *cause;
};

/**
 * struct inquiry - Into one report. It starts out as zeros.
 * @files: the worst first, and the rest last
 * @file_count: how many
 * @routes: the report's, with the reasons that the diagnosis found
 * @causes: a list
 * @refusals: a list
 */
struct inquiry {
	struct file *files;
	size_t file_count;
	struct gpuio_row *routes;
	struct cause *causes;
	struct refusal *refusals;
};

/* A &gpuio_record_fn that adds a file. All of them come before inquiry_conclude(). */
int inquiry_take_file(struct gpuio_record *record, void *inquiry);

/* Gives a GPU's address, or "". */
typedef const char *(*gpu_address_t)(const void *arg, int gpu);

/* Diagnose @report, which then has the inquiry's routes. */
void inquiry_conclude(struct inquiry *inquiry, struct report *report, struct jobs *jobs,
		      gpu_address_t address, const void *arg);

/* It is then as new. */
void inquiry_clear(struct inquiry *inquiry);

static inline struct topic topic_of_reason(int reason)
{
	return (struct topic){ reason, GPUIO_NONE };
}

static inline bool same_topic(struct topic a, struct topic b)
{
	return a.reason == b.reason && a.event == b.event && a.code == b.code;
}

static inline const struct cause *report_causes(const struct report *report)
{
	return report->inquiry ? report->inquiry->causes : NULL;
}

/* The first cause of a topic in a list, or NULL. */
const struct cause *cause_of(const struct cause *causes, struct topic topic);

static inline bool file_is_rest(const struct file *file)
{
	return file->record->file->flags & GPUIO_ACCT_FILE_FLAGS_REST;
}

#define REST_OF_FILES "(other files)"

/* How many files a report names without --files. */
#define WORST_FILES 3

/* It must be escaped. */
const char *file_name(const struct file *file);

/* Whether it belongs in the list of @all files, or else of those that fared badly. */
bool file_is_listed(const struct report *report, const struct file *file, bool all);

/* A file's part of @report. */
struct report report_of_file(const struct report *report, const struct file *file);

/* A file's bytes that went through host memory. */
uint64_t file_slow_bytes(const struct report *report, const struct file *file);

/* Find the files that have most of those, in that order. Returns how many. */
size_t report_slowest_files(const struct report *report, const struct file *found[WORST_FILES]);

/* Whether anything fell back, failed or was refused. */
bool report_has_trouble(const struct report *report);

/* The path of a file that the library refused and never served, or NULL. */
const char *report_refused_file(const struct report *report);

/* Where a route's storage is mounted, for the job if that is known. Returns @point, maybe empty. */
char *report_mount_point(const struct report *report, const struct gpuio_row *route,
			 char point[PATH_MAX]);

#endif
