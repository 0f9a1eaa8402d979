/* SPDX-License-Identifier: GPL-2.0 */
/* Reads that storage does not see. Every read hits these probes, so they are placed on request. */
#ifndef GPUIO_CACHE_READS_H
#define GPUIO_CACHE_READS_H

#include <linux/types.h>

/* When the probes were placed, or 0. */
extern u64 gpuio_cache_since;

/* Begin and end a request. Neither sleeps, and the probes go a little after the last has ended. */
void gpuio_cache_reads_get(void);
void gpuio_cache_reads_put(void);

/* Place the probes now if there is a request. Sleeps. Return: whether they are in place. */
bool gpuio_cache_reads_update(void);

/* Without this, requests are in vain. Sleeps. */
void gpuio_cache_reads_allow(bool allow);

/* No request is left. */
void gpuio_cache_reads_exit(void);

#endif /* GPUIO_CACHE_READS_H */
