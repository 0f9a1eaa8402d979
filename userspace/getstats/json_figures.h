/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a JSON report that hold its counters, causes and files. */
#ifndef GETSTATS_JSON_FIGURES_H
#define GETSTATS_JSON_FIGURES_H

#include "common/json.h"
#include "print.h"

void put_percent(struct json_object *parent, const char *key, uint32_t millionths);
void put_name(struct json_object *parent, const char *key, enum gpuio_names names, int value);
void put_numbers(struct json_object *parent, const char *key, const uint64_t *values,
		 size_t count);
void put_amounts(struct json_object *json, const struct gpuio_counters *sum);

void put_path_briefly(struct json_object *parent, const struct report *report, int path);
void put_routes(struct json_object *array, const struct view *view,
		const struct report *report, bool only_errors);
void put_share(struct json_object *json, const struct report *report);
void put_p99(struct json_object *json, const struct view *view, const struct report *report);
void put_counters(struct json_object *json, const struct view *view,
		  const struct report *report);
void put_inquiry(struct json_object *json, const struct view *view,
		 const struct report *report);

#endif
