/* SPDX-License-Identifier: GPL-2.0 */
/* cuFile's log. hipFile keeps none. */
#ifndef GPUIO_LOG_H
#define GPUIO_LOG_H

#include <json-c/json.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * In look_as_job(), note "log.path", "log.id" and "log": the distinct complaints of the process
 * that knows itself as @pid and began at @start_ms since 1970. @file and @directory are its
 * settings, or NULL.
 */
void log_collect(const char *file, const char *directory, pid_t pid, int64_t start_ms);

/* Likewise, if the log that @notes name is the same file in this view too. */
void log_collect_again(struct json_object *notes, pid_t pid, int64_t start_ms);

/* The first few of @lines that hold one of @phrases, which "|" separates; for free(), or NULL. */
char *log_quote(const char *lines, const char *phrases);

#endif
