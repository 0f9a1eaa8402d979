/* SPDX-License-Identifier: GPL-2.0 */
/* cuFile's log. hipFile keeps none. */
#ifndef GPUIO_LOG_H
#define GPUIO_LOG_H

#include <stdint.h>
#include <sys/types.h>

#include "common/format.h"

/*
 * These two are for look_as_job(). @file and @directory are the job's settings, or NULL.
 * The first gives the device and inode of the directory that will hold the log, or "".
 */
struct text log_home(const char *file, const char *directory);

/*
 * Note "log.path" and "log": the distinct complaints of the process that knows itself as @pid
 * and began at @start_ms since 1970.
 */
void log_collect(const char *file, const char *directory, pid_t pid, int64_t start_ms);

/* The first few of @lines that hold one of @phrases, which "|" separates; for free(), or NULL. */
char *log_quote(const char *lines, const char *phrases);

#endif
