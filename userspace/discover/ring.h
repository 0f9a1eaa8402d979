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

/* Prepare to open a ring for each CPU, and return how many there can be. */
int ring_cpus(void);

/* Returns 0, -ENODEV if the CPU is offline, or another negative errno. */
int ring_open(struct ring *ring, int cpu);

/* Open or not. */
void ring_close(struct ring *ring);

/*
 * Take the next mapping that may be a library. Returns 0, -EAGAIN if there is none, or -EOVERFLOW
 * where some were lost.
 */
int ring_next(struct ring *ring, struct lead *lead);

#endif
