/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a tally's counters, routes and coverage into a report. */
#ifndef COLLECT_USAGE_H
#define COLLECT_USAGE_H

#include "view.h"

/**
 * struct subject - What is being put
 * @view: where it was read
 * @tally: its rows
 * @inquiry: into the whole report
 */
struct subject {
	const struct view *view;
	const struct tally *tally;
	const struct inquiry *inquiry;
};

#define subject_part(whole, tally) (&(struct subject){ (whole)->view, tally, (whole)->inquiry })

/* Adds "coverage". */
void put_coverage(struct json_object *json, const struct tally *tally);
struct json_object *put_extent(struct json_object *coverage, int path,
			       struct gpuio_coverage extent);

/* All that a report and a GPU's part have: from "fastpath" to "events", and "routes". */
void put_usage(struct json_object *json, const struct subject *subject);

/* Enough for a line of a list, in a fraction of the room and the time. */
void put_usage_briefly(struct json_object *json, const struct subject *subject);

/* The four paths and "reasons". */
void put_usage_of_file(struct json_object *json, const struct subject *subject);

/* Adds "refused". */
void put_refused(struct json_object *json, const struct subject *subject);

/* Appends the rows that the tally is on. */
void put_routes(struct json_object *list, const struct subject *subject,
		const struct gpuio_row *routes);

/* Adds "storage", "device", "mount" and "filesystem". */
void put_storage(struct json_object *json, const struct subject *subject,
		 const struct gpuio_row *row);

/* GPUIO_NONE gives null. */
#define put_name(json, key, names, value) put_words(json, key, name_or_none(names, value))
const char *name_or_none(enum gpuio_names names, int value);

void put_numbers(struct json_object *json, const char *key, const uint64_t *values, size_t count);

/* Adds "cause" and "remedy", unless @cause is NULL. */
void put_cause_briefly(struct json_object *json, const struct cause *cause);

/* "gpu0" or "unknown" */
struct text gpu_name(int gpu);

#endif
