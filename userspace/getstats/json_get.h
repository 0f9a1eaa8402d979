/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checked values from untrusted JSON. A value that is missing or unfit is noted as the reader's
 * fault, and a harmless one is returned, so that callers check once at the end.
 */
#ifndef GETSTATS_JSON_GET_H
#define GETSTATS_JSON_GET_H

#include <obstack.h>

#include "common/format.h"
#include "common/json.h"
#include "common/tool.h"

/**
 * struct reader - The state of reading one JSON value
 * @memory: holds all that is made of it
 * @fault: the first thing that was wrong, or ""
 */
struct reader {
	struct obstack memory;
	struct text fault;
};

void reader_init(struct reader *reader);
void reader_free(struct reader *reader);

/* @problem follows the key in a sentence. */
void reader_fault(struct reader *reader, const char *key, const char *problem);

/* Zeros that last as long as the reader. */
void *reader_alloc(struct reader *reader, size_t size);
#define reader_new(reader, type) ((type *)reader_alloc(reader, sizeof(type)))
char *reader_copy(struct reader *reader, const char *text);

/* NULL if it is absent or null, or if @json is no object. */
struct json_object *member(struct json_object *json, const char *key);

/* No enum of the module has more values. */
#define MAX_NAMES 256

/* These may be absent or null, which gives NULL. A table is an object with a key for each name. */
struct json_object *get_table(struct reader *reader, struct json_object *json, const char *key);
struct json_object *get_object(struct reader *reader, struct json_object *json, const char *key);
struct json_object *get_array(struct reader *reader, struct json_object *json, const char *key,
			      size_t max_length);

static inline size_t length_of(struct json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

/* A whole number from 0 to @max. @key is for the fault. */
uint64_t as_number(struct reader *reader, struct json_object *value, const char *key, uint64_t max);

/* A report's times and counts are below this, so that sums of a few cannot overflow. */
#define MAX_FIGURE (1ULL << 60)

uint64_t get_number(struct reader *reader, struct json_object *json, const char *key, uint64_t max);
uint64_t get_figure(struct reader *reader, struct json_object *json, const char *key);
uint64_t get_figure_or(struct reader *reader, struct json_object *json, const char *key,
		       uint64_t otherwise);
bool get_flag(struct json_object *json, const char *key);
/* In millionths. */
uint32_t get_percent(struct reader *reader, struct json_object *json, const char *key);

/* The bytes that put_text() was given. */
char *as_text(struct reader *reader, struct json_object *value, const char *key);
/* Likewise, or NULL if it is absent or null. */
char *get_text(struct reader *reader, struct json_object *json, const char *key);
/* Text that must be there, safe to print. */
char *as_safe(struct reader *reader, struct json_object *value, const char *key);
char *get_safe(struct reader *reader, struct json_object *json, const char *key);

/* Any value as words that are safe to print: an object as "key value, key value". For free(). */
char *in_words(struct json_object *value);

/* The value that gpuio_name() has this name for, or GPUIO_NONE. */
int value_named(enum gpuio_names names, const char *name);
/* The second gives GPUIO_NONE for null. */
int get_name(struct reader *reader, struct json_object *json, const char *key,
	     enum gpuio_names names);
int get_name_or_none(struct reader *reader, struct json_object *json, const char *key,
		     enum gpuio_names names);

/* The index of the text in @choices, where some may be NULL. */
int get_choice(struct reader *reader, struct json_object *json, const char *key,
	       const char *const *choices, size_t count);

/* The reverse of put_device(), and of gpu_name(). */
uint32_t get_device(struct reader *reader, struct json_object *json);
int get_gpu(struct reader *reader, struct json_object *json, const char *key);

#endif
