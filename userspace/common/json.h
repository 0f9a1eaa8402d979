/* SPDX-License-Identifier: MIT */
/* Building a report with json-c. */
#ifndef GPUIO_JSON_H
#define GPUIO_JSON_H

#include <json-c/json.h>

#include "base.h"

#define JSON_SCHEMA 1

/* Add or replace a member, and return @value. A key that is a literal needs no copy. */
#define put_member(object, key, value) \
	put_keyed(object, key, value, __builtin_constant_p(key) ? JSON_C_OBJECT_KEY_IS_CONSTANT : 0)

/* The same for any key that lasts as long as the program. */
#define put_lasting(object, key, value) put_keyed(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT)

static inline struct json_object *put_keyed(struct json_object *object, const char *key,
					    struct json_object *value, unsigned int flags)
{
	json_object_object_add_ex(object, key, value, flags);
	return value;
}

/* @text may hold any bytes. NULL and "" give null. */
struct json_object *json_of_text(const char *text);

/* The same for text that is safe to print already. */
struct json_object *json_of_words(const char *text);

#define put_text(object, key, text) put_member(object, key, json_of_text(text))
#define put_words(object, key, text) put_member(object, key, json_of_words(text))

/* Adds "device": "MAJOR:MINOR", or null for 0. */
void put_device(struct json_object *json, uint32_t device);

#define put_number(object, key, value) put_member(object, key, json_object_new_int64(value))
/* Null for 0. */
#define put_known(object, key, value) \
	put_member(object, key, (value) ? json_object_new_int64(value) : NULL)
#define put_null(object, key) put_member(object, key, NULL)
#define put_flag(object, key, value) put_member(object, key, json_object_new_boolean(!!(value)))

/* These add an empty array or object, and return it. */
#define put_array(object, key) put_member(object, key, json_object_new_array())
#define put_object(object, key) put_member(object, key, json_object_new_object())
struct json_object *push_object(struct json_object *array);

/* As one line, which lasts until the next call on @json. */
const char *json_line(struct json_object *json);

/* From now on @json is printed as @model is now, which may be itself. */
void json_print_as(struct json_object *json, struct json_object *model);

/* An object with the schema's number. */
struct json_object *report_new(void);

/* Free it, after printing it as one line if @print. */
void report_end(struct json_object *report, bool print);

#endif /* GPUIO_JSON_H */
