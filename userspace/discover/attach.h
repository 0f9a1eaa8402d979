/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The commands of gpuio-getstats that deal with libcufile and libhipfile.
 * Each opens its own connection, prints its report to standard output and its
 * errors to standard error, and returns the program's exit status.
 */
#ifndef GPUIO_ATTACH_H
#define GPUIO_ATTACH_H

#include <stdbool.h>
#include <sys/types.h>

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

/**
 * attach_launch_prepare() - watch the libraries that a command is known to bring
 * @options: from the command line
 * @argv: the command
 *
 * Call it before the fork. Like attach_launch_start(), it does nothing without
 * privilege or the module, and prints nothing to standard output.
 */
void attach_launch_prepare(const struct attach_options *options, char *const argv[]);

/**
 * struct attach_helpers - a launch's child processes, which end with it
 * @sentry: holds a thread that maps a library until the probes are in
 * @searcher: examines the other files that are mapped
 *
 * They keep none of their parent's descriptors but standard error.
 */
struct attach_helpers {
	pid_t sentry;
	pid_t searcher;
};

/**
 * attach_launch_start() - watch whatever library a process tree goes on to map
 * @options: from the command line
 * @child: the root of the tree, forked but not yet released to exec
 * @helpers: zeroed; receives those that were started
 *
 * Return: whether both were.
 */
bool attach_launch_start(const struct attach_options *options, pid_t child,
			 struct attach_helpers *helpers);

/* End and reap the helpers, so that none keeps a file of the command's open. */
void attach_launch_stop(const struct attach_helpers *helpers);

#endif
