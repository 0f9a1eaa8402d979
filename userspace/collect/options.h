/* SPDX-License-Identifier: GPL-2.0 */
/* What was asked for. */
#ifndef COLLECT_OPTIONS_H
#define COLLECT_OPTIONS_H

#include "jobs/target.h"
#include "report/verdict.h"

enum mode {
	MODE_SYSTEM,
	MODE_PROCESS,
	MODE_THREAD,
	MODE_CGROUP,
	MODE_LAUNCH,
	MODE_ALL,
	MODE_TOP,
	MODE_LISTEN,
	MODE_ATTACH,
	MODE_DETACH,
	MODE_LIBRARIES,
	MODE_FOLLOW,
	MODE_NAME_GPUS,
	MODE_FOLLOW_NAMES,
	MODE_OPT_OUT,
	MODE_OPT_IN,
	MODE_CHECK,
	MODE_SELF_CHECK,
	MODE_FROM,
	MODE_COMPARE,
};

/**
 * struct options - The parsed command line
 * @mode: what to do
 * @argument: of the option that chose @mode
 * @naming: of @argument
 * @operands: the command to launch, the libraries, or the paths to check or read; ends with NULL
 * @pid: of -p or --tid
 * @gpu: as typed, or NULL
 * @storage: the path of --storage, or NULL
 * @output: a file name, or NULL
 * @level: 1 to 3; with --from, 0 for that which was saved
 * @interval: in ns, or 0
 * @count: of intervals or records, or 0 for no limit
 * @required: if @require
 * @require: give a verdict
 * @json: print JSON
 * @csv: print CSV
 * @brief: print only a few lines
 * @threads: list the process's threads
 * @children: count the process's descendants too
 * @files: list every file
 * @wait: for the process to exit
 * @block: count from now until a line comes on standard input
 * @allow_remote: search FUSE and network filesystems for libraries
 */
struct options {
	enum mode mode;
	const char *argument;
	enum naming naming;
	char **operands;
	pid_t pid;
	const char *gpu;
	const char *storage;
	const char *output;
	int level;
	uint64_t interval;
	uint64_t count;
	struct requirement required;
	bool require;
	bool json;
	bool csv;
	bool brief;
	bool threads;
	bool children;
	bool files;
	bool wait;
	bool block;
	bool allow_remote;
};

#endif
