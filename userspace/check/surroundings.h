/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of where a job runs. */
#ifndef GPUIO_SURROUNDINGS_H
#define GPUIO_SURROUNDINGS_H

#include <gpuio.h>

#include "job_view.h"
#include "mount_table.h"
#include "settings.h"

/**
 * struct surroundings - All may be missing
 * @environment: lines of NAME=VALUE
 * @directory: its working directory
 * @view: how to look at its files
 * @api: GPUIO_ACCT_API_*, or GPUIO_NONE
 * @flags: GPUIO_ACCT_SETUP_FLAGS_*
 * @was_fast: some of its I/O took a fastpath
 * @mounts: its own
 * @settings: its cufile.json
 * @fault: why cuFile refuses that file, or ""
 * @notes: from inspect_setup()
 */
struct surroundings {
	char *environment;
	char *directory;
	struct job_view view;
	int api;
	unsigned int flags;
	bool was_fast;
	struct mounts mounts;
	struct json_object *settings;
	struct text fault;
	struct json_object *notes;
};

/**
 * surroundings_examine() - Look where a job looks, as far as that is still possible
 * @earlier: the result of an earlier look at the same process, or NULL. What can no longer
 *           be seen is kept from it.
 * @process: a record with a setup, whose pid, start_time and uid are the job's. It need not
 *           run any more, and the record need not outlive the call.
 *
 * It never hangs, and holds nothing of the job's open afterwards.
 *
 * Return: @earlier brought up to date, or a new one; for surroundings_free().
 */
struct surroundings *surroundings_examine(struct surroundings *earlier,
					  const struct gpuio_record *process);
void surroundings_free(struct surroundings *surroundings);

/* Those of a running process or, with 0, ours. Returns 0 or a negative errno. */
int surroundings_of(pid_t pid, struct surroundings **job);

/* What udev's database, as the job sees it, says of a device; NULL if that is not known. */
const char *surroundings_udev(const struct surroundings *job, dev_t device);

#endif
