/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, and the modes that main() chooses from. */
#ifndef GETSTATS_CLI_H
#define GETSTATS_CLI_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/tool.h"

#define PRIVILEGE "run as root, or join the module's reader_gid group"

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

/* What the argument of MODE_CGROUP names. */
enum naming { BY_CGROUP, BY_JOB, BY_CONTAINER, BY_POD };

/**
 * struct requirement - What --require-fastpath asks for
 * @millionths: the fastpath's share of all bytes
 * @no_fallback: none of the rest may be fallback
 */
struct requirement {
	uint32_t millionths;
	bool no_fallback;
};

/* Without a number. Any program reads some settings and writes a log. */
#define DEFAULT_REQUIREMENT ((struct requirement){ 990000, true })

/**
 * struct options - The parsed command line
 * @mode: what to do
 * @argument: of the option that chose @mode
 * @naming: of @argument
 * @operands: the command to launch, the libraries, or the paths to check or compare; ends with NULL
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
	bool allow_remote;
};

/* Exits for --help, --version and mistakes. */
void options_parse(struct options *options, int argc, char **argv);

/*
 * Send @out to the file of -o, if there is one. @child is a launched command, or 0.
 * Returns an exit status; after a failure, output goes where it went before.
 */
int output_open(const struct options *options, pid_t child);

/* Refuse to write over the file at @input. Returns an exit status. */
int output_spares(const struct options *options, const char *input);

/* Make sure that all that was printed has been written. Returns an exit status. */
int output_flush(void);

/* The modes. Each returns the exit status. */
int run_report(const struct options *options);
int run_launch(const struct options *options);
int run_listen(const struct options *options);
int run_top(const struct options *options);
int run_from(const struct options *options);
int run_compare(const struct options *options);

#endif
