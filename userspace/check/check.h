/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_CHECK_H
#define GPUIO_CHECK_H

#include "common/sysfs.h"
#include "discover/attach.h"
#include "discover/search.h"

/* --check. Returns the exit status. */
int check_run(const struct attach_options *options);

/* --check PATH..., which ends with NULL. @pid may be 0, and @gpu, as typed after -d, NULL. */
int check_paths(const struct attach_options *options, char **paths, pid_t pid, const char *gpu);

/**
 * struct check - a report that is built as JSON and, unless that is wanted, printed as it grows
 * @options: from the command line
 * @report: the JSON
 * @title: of the last line, which the next does not repeat
 */
struct check {
	const struct attach_options *options;
	struct json_object *report;
	const char *title;
};

/* Print a line of the text report, with @title in the left column. */
__attribute__((format(printf, 3, 4)))
void check_line(struct check *check, const char *title, const char *format, ...);

/*
 * Describe the kernel, module, GPUs, drivers, libraries, sources and losses. Returns an
 * exit status, which is 0 without the module too.
 */
int check_machine(struct check *check);

#endif
