/* SPDX-License-Identifier: GPL-2.0 */
/* The work that hooks leave for later: folding what has ended, and freeing it. */
#ifndef GPUIO_REAPER_H
#define GPUIO_REAPER_H

/* A thread, a process or a member of a watch has ended. Any context. */
void gpuio_reaper_kick(void);

/* Do now what a kick asks for. Needs gpuio_lock. */
void gpuio_reaper_settle(void);

int gpuio_reaper_init(void);
void gpuio_reaper_exit(void);

#endif /* GPUIO_REAPER_H */
