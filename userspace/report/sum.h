/* SPDX-License-Identifier: MIT */
/* Adding reports, or rows of one, up. */
#ifndef REPORT_SUM_H
#define REPORT_SUM_H

#include "document.h"

/*
 * Add @part's figures to @sum, which is an empty object at first. Of what cannot be added, such as
 * names and gauges, the latest stands. Returns false if the sum is past a limit.
 */
bool report_add(struct json_object *sum, struct json_object *part);

/* After the last report_add(): work out the rates and the percentiles anew. */
void report_conclude_sum(struct json_object *sum);

/**
 * rows_grouped() - Add up the entries of a list that are alike
 * @rows: such as "routes"
 * @keys: in which they must agree
 * @key: with @value, which of them count; or NULL for all
 * @value: text
 *
 * Return: a new list for json_object_put(), by falling bytes, errors and ops.
 */
struct json_object *rows_grouped(struct json_object *rows, const char *const *keys, const char *key,
				 const char *value);

#endif
