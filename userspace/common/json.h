/* SPDX-License-Identifier: MIT */
/* Building a report with json-c. */
#ifndef GPUIO_JSON_H
#define GPUIO_JSON_H

#include <json-c/json.h>

#include "base.h"

#define JSON_SCHEMA 1

/* @text may hold any bytes. NULL and "" give null. */
void put_text(struct json_object *object, const char *key, const char *text);

/* The same for text that is safe to print already. */
void put_words(struct json_object *object, const char *key, const char *text);

/* Adds "device": "MAJOR:MINOR", or null for 0. */
void put_device(struct json_object *json, uint32_t device);

#define put_number(object, key, value) \
	json_object_object_add(object, key, json_object_new_int64(value))
/* Null for 0. */
#define put_known(object, key, value) \
	json_object_object_add(object, key, (value) ? json_object_new_int64(value) : NULL)
#define put_null(object, key) json_object_object_add(object, key, NULL)
#define put_flag(object, key, value) \
	json_object_object_add(object, key, json_object_new_boolean(!!(value)))

/* These add an empty array or object, and return it. */
struct json_object *put_array(struct json_object *object, const char *key);
struct json_object *put_object(struct json_object *object, const char *key);
struct json_object *push_object(struct json_object *array);

/* An object with the schema's number. */
struct json_object *report_new(void);

/* Free it, after printing it as one line if @print. */
void report_end(struct json_object *report, bool print);

#endif /* GPUIO_JSON_H */
