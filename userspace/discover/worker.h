/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a search's worker process. */
#ifndef GPUIO_WORKER_H
#define GPUIO_WORKER_H

#include "finding.h"

/* The descriptor on which a worker sends each &struct finding. */
#define FINDINGS_FD	3

/* How long a worker may wait for a first answer, and for reading a file and placing probes. */
#define ANSWER_SECONDS	10
#define WORK_SECONDS	60
/* The pause between two tries at a library that a stuck process maps. */
#define BUSY_SECONDS	2

/**
 * struct progress - what a worker is doing, in memory that it shares with its parent
 * @deadline: by now_ms()
 * @lead: which of its leads it is on
 * @obstacle: what to avoid if it hangs: a hash of a filesystem, file or path
 * @path: what to tell the user if it hangs
 */
struct progress {
	int64_t deadline;
	size_t lead;
	uint64_t obstacle;
	char path[PATH_MAX];
};

/**
 * struct worker - its state
 * @dry: as in &struct search
 * @job: likewise
 * @allow_remote: likewise
 * @progress: for its parent
 * @user: who answers for its leads
 * @lead: the one that it is on
 * @conn: NULL in a dry run without the module
 * @moved: a mapping changed before it could be opened
 */
struct worker {
	bool dry;
	uint64_t job;
	bool allow_remote;
	struct progress *progress;
	uid_t user;
	const struct lead *lead;
	struct gpuio *conn;
	bool moved;
};

/*
 * Say what the worker is about to touch, and how long that may take.
 * Returns false if it has hung before, and must be left alone.
 */
bool worker_enter(struct worker *worker, uint64_t obstacle, const char *path, int seconds);

/* Tell the parent. */
void worker_send(const struct finding *finding);

#endif
