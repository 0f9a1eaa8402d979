/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Look for libraries, and watch them. Whatever touches a user's files or
 * address space can hang for ever, so it runs in worker processes that can be
 * given up on. Each user's leads have workers of their own.
 */
#ifndef GPUIO_SEARCH_H
#define GPUIO_SEARCH_H

#include <poll.h>

#include "finding.h"

/* What to do when a stuck process keeps probes out of a library. It is reported once. */
enum persistence {
	SEARCH_ONCE,
	SEARCH_A_WHILE,		/* try again for some seconds */
	SEARCH_FOR_EVER,	/* and go on after the report; search_finish() may never return */
};

/**
 * struct search - a search; set the first members and zero the rest
 * @dry: only look. It then needs neither privilege nor the module.
 * @job: place probes for this watch's processes alone; or 0
 * @persistence: see its type
 * @allow_remote: also look on FUSE and network filesystems
 * @pace_ms: the least time between two workers for one user's LEAD_UNNAMED
 * @report: is told of each library, and of each file that was named
 * @arg: for @report
 * @lanes: private
 * @workers: private
 */
struct search {
	bool dry;
	uint64_t job;
	enum persistence persistence;
	bool allow_remote;
	int pace_ms;
	void (*report)(const struct finding *finding, void *arg);
	void *arg;
	struct lane *lanes;
	struct child *workers;
};

void search_add(struct search *search, const struct lead *lead);

/* Queue every running process. */
void search_add_processes(struct search *search, enum lead_kind kind);

/* Start workers, and wait for news from them or, as poll() does, from other descriptors. */
void search_step(struct search *search, struct pollfd *others, size_t count);

/* Follow up every queued lead. The search can be used again. */
void search_finish(struct search *search);

/* Drop the leads, and wait a little until the workers have closed the users' files. */
void search_cancel(struct search *search);

#endif
