/* SPDX-License-Identifier: MIT */
/* Placing probes. It is not exported: a wrong offset corrupts programs. */
#ifndef GPUIO_PROBES_H
#define GPUIO_PROBES_H

#include "gpuio.h"

/* The module's limits. */
#define GPUIO_MAX_ENTRIES	32
#define GPUIO_MAX_EXITS		256

/**
 * struct gpuio_probes - Where one API's functions begin and end in a file
 * @entry_count: how many of @entries
 * @exit_count: how many of @exits
 * @entries: first instructions, each with a GPUIO_ACCT_ENDING_*
 * @exits: return instructions; the function may be GPUIO_ANY
 */
struct gpuio_probes {
	size_t entry_count;
	size_t exit_count;
	struct gpuio_entry {
		int function;
		int ending;
		uint64_t offset;
	} entries[GPUIO_MAX_ENTRIES];
	struct gpuio_exit {
		int function;
		uint64_t offset;
	} exits[GPUIO_MAX_EXITS];
};

/**
 * struct gpuio_attachment - A request for probes
 * @fd: the file, opened for reading
 * @api: GPUIO_ACCT_API_*
 * @path: a label for listings
 * @public: every user may be shown @path
 * @uid: on whose behalf
 * @job: from gpuio_watch_job(), or 0 for all processes
 * @probes: where they go
 */
struct gpuio_attachment {
	int fd;
	int api;
	const char *path;
	bool public;
	uid_t uid;
	uint64_t job;
	const struct gpuio_probes *probes;
};

/*
 * As gpuio_watch() of a tree. @job receives the number by which probes can be placed in that tree
 * alone, or 0 if the caller may place none.
 */
int gpuio_watch_job(struct gpuio *conn, pid_t pid, uint64_t *job);

/*
 * Needs CAP_SYS_ADMIN. @fn is told the result. Returns 0, -EBUSY while a process that maps the
 * file is stuck, or another negative errno.
 */
int gpuio_library_attach(struct gpuio *conn, const struct gpuio_attachment *attachment,
			 gpuio_library_fn *fn, void *arg);

/* Tell the module that a process maps a library which will not be watched. */
int gpuio_library_skip(struct gpuio *conn, int fd, pid_t pid);

#endif
