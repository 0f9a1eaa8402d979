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

/**
 * attach_add() - watch libraries (--attach)
 * @options: from the command line
 * @paths: files, ended by NULL; if empty, all that are installed or mapped
 *
 * Return: the exit status.
 */
int attach_add(const struct attach_options *options, char *const paths[]);

/**
 * attach_remove() - stop watching libraries (--detach)
 * @options: from the command line
 * @paths: files, ended by NULL; if empty, all that are watched
 *
 * Return: the exit status.
 */
int attach_remove(const struct attach_options *options, char *const paths[]);

/**
 * attach_list() - list the watched libraries (--libraries)
 * @options: from the command line
 *
 * Return: the exit status.
 */
int attach_list(const struct attach_options *options);

/**
 * attach_follow() - watch libraries as they get mapped, until a signal (--follow)
 * @options: from the command line
 *
 * Return: the exit status.
 */
int attach_follow(const struct attach_options *options);

/**
 * attach_opt_out() - keep library probes out of a cgroup (--opt-out, --opt-in)
 * @cgroup: an absolute path, or one from the root of the cgroup filesystem
 * @opt_out: false lets the probes in again
 *
 * Return: the exit status.
 */
int attach_opt_out(const char *cgroup, bool opt_out);

/**
 * attach_check() - say what this machine can do and what is measured (--check)
 * @options: from the command line
 *
 * Return: the exit status.
 */
int attach_check(const struct attach_options *options);

/**
 * attach_self_check() - compare our counts with the vendor library's (--self-check)
 * @options: from the command line
 * @file: the file to read
 *
 * Return: the exit status.
 */
int attach_self_check(const struct attach_options *options, const char *file);

/**
 * attach_find_unwatched() - find a libcufile or libhipfile whose calls are not counted
 * @pid: a process that the caller may see; no privilege is needed
 *
 * Return: the path, as the process maps it, of the first such library, to be
 * freed; or NULL. It may hold any bytes. "gpuio-getstats --attach" is the remedy.
 */
char *attach_find_unwatched(pid_t pid);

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
 * @sentries: holds a thread that maps a library until the probes are in
 * @searcher: examines the other files that are mapped
 *
 * They keep none of their parent's descriptors but standard error.
 */
struct attach_helpers {
	pid_t sentries;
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

/**
 * attach_launch_stop() - end and reap the helpers
 * @helpers: zeroed, or from attach_launch_start()
 */
void attach_launch_stop(const struct attach_helpers *helpers);

#endif
