/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the time that I/O took into a report. */
#ifndef COLLECT_TIMES_H
#define COLLECT_TIMES_H

#include "usage.h"

/* Adds "io_time_ns" and "time_by_path". */
void put_times(struct json_object *json, const struct subject *subject);

/* Adds the lists by storage, GPU, rank and file, and "file_totals". */
void put_times_of_parts(struct json_object *json, const struct subject *subject);

/* Adds "io_time_ns" and "size_bytes". */
void put_file_time(struct json_object *json, const struct tally *whole, const struct file *file);

#endif
