/* SPDX-License-Identifier: GPL-2.0 */
/* One run of --self-check: the workload in a child, reported on as a launched command is. */
#ifndef GETSTATS_SELF_RUN_H
#define GETSTATS_SELF_RUN_H

#include <limits.h>

#include "report/document.h"

/**
 * struct self_check - What the runs share. The first finds all but @file.
 * @file: to read
 * @library: the one that was loaded, or ""
 * @may_probe: we have the privilege
 */
struct self_check {
	const char *file;
	char library[PATH_MAX];
	bool may_probe;
};

/**
 * self_run() - Run the workload, and compare the counts
 * @check: the runs so far
 * @forced: on the library's fallback
 * @probed: with probes, in this child alone
 * @json: receives a report with the key "self_check", which tells of a failed workload too
 *
 * Return: an exit status.
 */
int self_run(struct self_check *check, bool forced, bool probed, struct json_object **json);

#endif
