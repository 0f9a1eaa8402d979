/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a search's worker process. */
#ifndef GPUIO_WORKER_H
#define GPUIO_WORKER_H

#include "process.h"
#include "search.h"

/* The descriptor on which a worker sends each &struct finding. */
#define FINDINGS_FD	3

/* How long a worker may wait for a first answer, and for reading a file and placing probes. */
#define ANSWER_SECONDS	10
#define WORK_SECONDS	60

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
 * struct visit - a worker's state
 * @search: its settings
 * @progress: for its parent
 * @user: who answers for its leads
 * @lead: the one that it is on
 * @conn: NULL in a dry run without the module
 * @moved: a mapping changed before it could be opened
 */
struct visit {
	const struct search *search;
	struct progress *progress;
	uid_t user;
	const struct lead *lead;
	struct gpuio *conn;
	bool moved;
};

/**
 * visit_lead() - find the files of a lead, and pass each to place_file()
 * @visit: with its lead set
 */
void visit_lead(struct visit *visit);

/**
 * visit_enter() - say what the worker is about to touch
 * @visit: the worker
 * @obstacle: as in &struct progress
 * @path: likewise
 * @seconds: how long it may take
 *
 * Return: false if that has hung before, and must be left alone.
 */
bool visit_enter(struct visit *visit, uint64_t obstacle, const char *path, int seconds);

/**
 * visit_send() - tell the parent
 * @finding: the news
 */
void visit_send(const struct finding *finding);

/**
 * place_file() - examine one file, watch it if it is a library, and send the finding
 * @visit: the worker
 * @fd: an O_PATH descriptor of anything at all
 * @finding: with its path, @named and @pid set
 * @mapping: where it was found, or NULL
 *
 * Return: whether the file is worth another look when it is next mapped.
 */
bool place_file(struct visit *visit, int fd, struct finding *finding,
		const struct mapping *mapping);

#endif
