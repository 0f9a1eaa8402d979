/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The commands of gpuio-getstats that deal with libcufile and libhipfile.
 * Each opens its own connection, prints its report to standard output and its
 * errors to standard error, and returns the program's exit status.
 */
#ifndef GPUIO_ATTACH_H
#define GPUIO_ATTACH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct gpuio;

/**
 * struct attach_options - what the command line adds to a command
 * @json: print the report as JSON
 * @allow_remote: also search FUSE and network filesystems
 */
struct attach_options {
	bool json;
	bool allow_remote;
};

/* --attach: these files, up to a NULL; if there are none, all that are installed or mapped. */
int attach_add(const struct attach_options *options, char *const paths[]);

/* --detach: these files, IDs or labels; if there are none, all. */
int attach_remove(const struct attach_options *options, char *const paths[]);

/* --libraries */
int attach_list(const struct attach_options *options);

/* --follow or, without @probes, --follow-names; until a signal */
int attach_follow(const struct attach_options *options, bool probes);

/* --name-gpus */
int attach_name_gpus(void);

/* --opt-out and --opt-in. @cgroup is absolute, or from the root of the cgroup filesystem. */
int attach_opt_out(const char *cgroup, bool opt_out);

/**
 * attach_find_unattached() - find a libcufile or libhipfile whose calls are not counted
 * @pid: a process that the caller may see; no privilege is needed
 *
 * Return: the path, as the process maps it, of the first such library, to be
 * freed; or NULL. It may hold any bytes. "gpuio-getstats --attach" is the remedy.
 */
char *attach_find_unattached(pid_t pid);

/* Remove the probes of a watch now, rather than a moment after its end. */
void attach_remove_job(struct gpuio *conn, uint64_t job);

/**
 * struct attach_launch - the probes of a launched command; set the first two and zero the rest
 * @conn: has the command's watch
 * @job: from gpuio_watch_job(); with 0, no probe is placed
 * @helper: a child process, which keeps none of our descriptors but standard error
 * @socket: to it
 */
struct attach_launch {
	struct gpuio *conn;
	uint64_t job;
	pid_t helper;
	int socket;
};

/**
 * attach_launch_start() - probe whatever library a process tree goes on to use, in that tree alone
 * @options: from the command line
 * @launch: for attach_launch_stop()
 * @child: the root of the tree, forked but not yet released to exec
 * @command: the program that it will run
 *
 * All signals must be blocked. It prints nothing to standard output.
 */
void attach_launch_start(const struct attach_options *options, struct attach_launch *launch,
			 pid_t child, const char *command);

/* End the helper, so that it keeps no file of the command's open, and remove the probes. */
void attach_launch_stop(const struct attach_launch *launch);

#endif
