/* SPDX-License-Identifier: GPL-2.0 */
/* The job, the container and the pod that a report's subject belongs to, in each form of output. */
#ifndef GETSTATS_BELONGING_H
#define GETSTATS_BELONGING_H

#include "collect.h"
#include "common/format.h"

/* Adds "job", "container" and "pod", where they apply. */
struct json_object;
void json_belonging(struct json_object *json, const struct view *view, const struct report *report);

/* A line for each, after @margin. */
void text_belonging(const struct view *view, const struct report *report, const char *margin);

/* The shortest name, for a column; or "". It is escaped. */
struct text belonging_label(const struct view *view, const struct gpuio_record *process);

#endif
