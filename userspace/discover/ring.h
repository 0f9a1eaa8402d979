/* SPDX-License-Identifier: GPL-2.0 */
/* Hear from the kernel, as perf does, of each executable mapping that is made on a CPU. */
#ifndef GPUIO_RING_H
#define GPUIO_RING_H

#include "finding.h"

/* For the pace_ms of a search. Most new programs are gone by then, and cost nothing. */
#define RING_PACE_MS	200

struct ring {
	int fd;		/* to poll */
	struct perf_event_mmap_page *page;
	void (*on_mapping)(pid_t pid);	/* if set, ring_next() tells it of dull ones too */
};

/**
 * struct ring_event - a new mapping that may be a library
 * @lead: where to look for it
 * @tid: the thread that made it
 * @file: a hash of the file's identity
 */
struct ring_event {
	struct lead lead;
	pid_t tid;
	uint64_t file;
};

/* Prepare to open a ring for each CPU, and return how many there can be. */
int ring_cpus(void);

/*
 * For a process and its future descendants, or -1 for everyone. Returns 0, -ENODEV if the
 * CPU is offline, or another negative errno.
 */
int ring_open(struct ring *ring, pid_t pid, int cpu);

/* Open or not. */
void ring_close(struct ring *ring);

/* Returns 0, -EAGAIN if there is no event, or -EOVERFLOW where some were lost. */
int ring_next(struct ring *ring, struct ring_event *event);

#endif
