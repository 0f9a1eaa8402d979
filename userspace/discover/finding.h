/* SPDX-License-Identifier: GPL-2.0 */
/* Where to look for libraries, and what became of each file. */
#ifndef GPUIO_FINDING_H
#define GPUIO_FINDING_H

#include "common/json.h"
#include "common/tool.h"

/* In the module's table. */
#define MAX_LIBRARIES	256

enum lead_kind {
	LEAD_PATH,		/* a file or directory that the administrator named */
	LEAD_INSTALLED,		/* the loader's cache, vendors' and Python's folders */
	LEAD_COMMAND,		/* a program, its Python environment and the loader's variables */
	LEAD_NAMED,		/* what a process maps under a library's name */
	LEAD_PROGRAM,		/* that, and the process's executable */
	LEAD_UNNAMED,		/* all that it maps under other names */
};

/**
 * struct lead - where to look
 * @kind: what it is
 * @path: of a path or command; it must outlive the search
 * @pid: of a process
 * @tries: how often a stuck process has kept probes out of a library there
 */
struct lead {
	enum lead_kind kind;
	const char *path;
	pid_t pid;
	unsigned int tries;
};

enum verdict {
	VERDICT_ADDED,
	VERDICT_ATTACHED,	/* already */
	VERDICT_UNATTACHED,	/* a library that a dry run found */
	VERDICT_SKIPPED,	/* by policy */
	VERDICT_REFUSED,	/* nothing that can be probed */
	VERDICT_FAILED,
};

/**
 * struct finding - what became of one file
 * @verdict: what
 * @lead: that led to it, if it was examined
 * @named: the administrator named this very file
 * @error: with VERDICT_FAILED, a negative errno
 * @api: GPUIO_ACCT_API_*, or GPUIO_NONE
 * @id: the module's number for a watched library
 * @pid: a process that maps it, or 0
 * @identity: equal for two findings of one file
 * @reason: why it is not watched, or ""
 * @warning: what the user should know of a library that was added, or ""
 * @path: any bytes
 */
struct finding {
	enum verdict verdict;
	struct lead lead;
	bool named;
	int error;
	int api;
	unsigned int id;
	pid_t pid;
	uint64_t identity;
	char reason[256];
	char warning[512];
	char path[PATH_MAX];
};

/* Whether the last part of a path has "cufile" or "hipfile" in it, in any case. */
bool has_library_name(const char *path);

/* Whether it has a reason. */
bool finding_is_trouble(const struct finding *finding);

/* One line; trouble goes to standard error. */
void finding_print(const struct finding *finding);

/* Its warning, if it has one, to standard error. */
void finding_warn(const struct finding *finding);

struct json_object *finding_json(const struct finding *finding);

#endif /* GPUIO_FINDING_H */
