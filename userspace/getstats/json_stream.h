/* SPDX-License-Identifier: GPL-2.0 */
/* Splits an untrusted file into its JSON values, however they are laid out in lines. */
#ifndef GETSTATS_JSON_STREAM_H
#define GETSTATS_JSON_STREAM_H

struct json_object;

/* @where is as "FILE, line N". It takes @json over, and returns an exit status. */
typedef int json_value_fn(struct json_object *json, const char *where, void *arg);

/*
 * Call @fn for each value in the file at @path, or for "-" in standard input, until it fails.
 * Returns an exit status, and has explained any failure. There was a value if it is 0.
 */
int json_stream_read(const char *path, json_value_fn *fn, void *arg);

/* For messages. */
const char *json_stream_name(const char *path);

#endif
