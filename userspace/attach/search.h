/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Look for libraries, and watch them. Whatever touches a user's files or
 * address space can hang for ever, so it runs in worker processes that can be
 * given up on. Each user's leads have workers of their own.
 */
#ifndef GPUIO_SEARCH_H
#define GPUIO_SEARCH_H

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum lead_kind {
	LEAD_PATH,		/* a file or directory that the administrator named */
	LEAD_INSTALLED,		/* the loader's cache, vendors' and Python's folders */
	LEAD_COMMAND,		/* a program, and the Python environment that it is in */
	LEAD_NAMED,		/* what a process maps under a library's name */
	LEAD_PROGRAM,		/* that, and the process's executable */
	LEAD_UNNAMED,		/* all that it maps under other names */
};

/**
 * struct lead - where to look
 * @kind: what it is
 * @path: of a path or command; it must outlive the search
 * @pid: of a process
 * @held: the thread that maps the library is stopped
 */
struct lead {
	enum lead_kind kind;
	const char *path;
	pid_t pid;
	bool held;
};

enum verdict {
	VERDICT_ADDED,
	VERDICT_WATCHED,	/* already */
	VERDICT_UNWATCHED,	/* a library that a dry run found */
	VERDICT_SKIPPED,	/* by policy */
	VERDICT_REFUSED,	/* nothing that can be probed */
	VERDICT_FAILED,
};

/**
 * struct finding - what became of one file
 * @verdict: what
 * @named: the administrator named this very file
 * @error: with VERDICT_FAILED, a negative errno
 * @api: GPUIO_ACCT_API_*, or GPUIO_NONE
 * @id: the module's number for a watched library
 * @pid: a process that maps it, or 0
 * @identity: equal for two findings of one file
 * @reason: why it is not watched, or ""
 * @path: any bytes
 */
struct finding {
	enum verdict verdict;
	bool named;
	int error;
	int api;
	unsigned int id;
	pid_t pid;
	uint64_t identity;
	char reason[256];
	char path[PATH_MAX];
};

/**
 * struct search - a search; set the first members and zero the rest
 * @dry: only look. It then needs neither privilege nor the module.
 * @allow_remote: also look on FUSE and network filesystems
 * @pace_ms: the least time between two workers for one user's LEAD_UNNAMED
 * @report: is told of each library, and of each file that was named
 * @arg: for @report
 * @lanes: private
 * @workers: private
 */
struct search {
	bool dry;
	bool allow_remote;
	int pace_ms;
	void (*report)(const struct finding *finding, void *arg);
	void *arg;
	struct lane *lanes;
	struct worker *workers;
};

/**
 * search_add() - queue a lead
 * @search: the search
 * @lead: is copied
 */
void search_add(struct search *search, const struct lead *lead);

/**
 * search_add_processes() - queue every running process
 * @search: the search
 * @kind: what to look for in each
 */
void search_add_processes(struct search *search, enum lead_kind kind);

/**
 * search_step() - start workers, and wait for news from them or from other descriptors
 * @search: the search
 * @others: as for poll()
 * @count: how many
 */
void search_step(struct search *search, struct pollfd *others, size_t count);

/**
 * search_finish() - follow up every queued lead
 * @search: the search, which can be used again
 */
void search_finish(struct search *search);

/**
 * has_library_name() - test a file's name
 * @path: the file
 *
 * Return: whether its last part has "cufile" or "hipfile" in it, in any case.
 */
bool has_library_name(const char *path);

#endif
