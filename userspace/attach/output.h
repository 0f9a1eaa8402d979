/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands have in common: the connection, errors and findings. */
#ifndef GPUIO_ATTACH_OUTPUT_H
#define GPUIO_ATTACH_OUTPUT_H

#include <gpuio.h>
#include <json-c/json.h>

#include "getstats/cli.h"
#include "search.h"

/* Room for any path after gpuio_escape(). */
#define SAFE_PATH	(4 * PATH_MAX + 1)
/* A user's text, safe to print until the end of the enclosing block. */
#define safe(text)	gpuio_escape(text, (char [SAFE_PATH]) { }, SAFE_PATH)

/**
 * connect_privileged() - connect, and ask the module whether we may place probes
 * @conn: receives the connection, or NULL
 *
 * Return: 0, -ENOPKG, -EPERM or another negative errno.
 */
int connect_privileged(struct gpuio **conn);

/**
 * connect_failed() - explain why there is no connection
 * @err: from gpuio_open() or connect_privileged()
 *
 * Return: the exit status.
 */
int connect_failed(int err);

/**
 * status_of() - choose an exit status
 * @err: a negative errno, or 0 for a failure that has none
 *
 * Return: the status.
 */
int status_of(int err);

/**
 * failure() - print one line of error
 * @err: as for status_of()
 * @subject: a user's text that the line is about
 * @reason: what is wrong with it
 *
 * Return: the exit status that goes with @err.
 */
int failure(int err, const char *subject, const char *reason);

/**
 * finding_is_trouble() - test a finding
 * @finding: the finding
 *
 * Return: whether it has a reason to failure() of.
 */
bool finding_is_trouble(const struct finding *finding);

/**
 * finding_print() - print a finding as one line, trouble on standard error
 * @finding: the finding
 */
void finding_print(const struct finding *finding);

/**
 * finding_json() - describe a finding
 * @finding: the finding
 *
 * Return: a new object.
 */
struct json_object *finding_json(const struct finding *finding);

/**
 * put_text() - add a member to a JSON object
 * @object: the object
 * @key: its name
 * @text: any bytes; NULL and "" give null
 */
void put_text(struct json_object *object, const char *key, const char *text);

#define put_number(object, key, value) \
	json_object_object_add(object, key, json_object_new_int64(value))
#define put_flag(object, key, value) \
	json_object_object_add(object, key, json_object_new_boolean(!!(value)))

/**
 * put_array() - add an empty array to a JSON object
 * @object: the object
 * @key: its name
 *
 * Return: the array.
 */
struct json_object *put_array(struct json_object *object, const char *key);

/**
 * put_object() - add an empty object to a JSON object
 * @object: the object
 * @key: its name
 *
 * Return: the new object.
 */
struct json_object *put_object(struct json_object *object, const char *key);

/**
 * push_object() - add an empty object to a JSON array
 * @array: the array
 *
 * Return: the object.
 */
struct json_object *push_object(struct json_object *array);

/**
 * report_new() - begin a JSON report
 *
 * Return: an object with the schema's number.
 */
struct json_object *report_new(void);

/**
 * report_end() - finish with a JSON report
 * @report: is freed
 * @print: print it first, as one line
 */
void report_end(struct json_object *report, bool print);

#endif
