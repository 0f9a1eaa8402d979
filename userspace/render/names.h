/* SPDX-License-Identifier: GPL-2.0 */
/* What text reports call the things in a report. */
#ifndef RENDER_NAMES_H
#define RENDER_NAMES_H

#include "report/document.h"

/* On the report's host, at one of the module's times. */
struct text time_of_day(const struct report *report, uint64_t time);

/* "gpu0 0000:03:00.0", of a GPU's object; and the same with its UUID. */
struct text gpu_label(struct json_object *gpu);
struct text gpu_in_full(struct json_object *gpu);

/* "   1234 python3" */
struct text task_label(struct json_object *task);

/* The shortest name of its job, pod or container, for a column; or "". */
struct text owner_label(struct json_object *task);

/* As runtimes print it. */
struct text container_id(struct json_object *container);

/* "nvme0n1 (ext4) at /data", of a route; for free(). */
char *storage_label(struct json_object *route);

/* "library calls" for "call" */
const char *path_label(const char *path);

/* "registering a file" for "handle-register" */
const char *event_label(const char *event);

/* "nvidia-fs" for "nvfs" */
const char *source_label(const char *source);

/* "EIO (Input/output error)", of a route. */
struct text error_label(struct json_object *route);

/* Of a file or a refusal. */
const char *file_label(struct json_object *file);

struct text speed_text(double bytes_per_second);

#endif
