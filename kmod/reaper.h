/* SPDX-License-Identifier: GPL-2.0 */
/* The work that hooks leave for later: folding what has ended, and freeing it. */
#ifndef GPUIO_REAPER_H
#define GPUIO_REAPER_H

int gpuio_reaper_init(void);
void gpuio_reaper_exit(void);

#endif /* GPUIO_REAPER_H */
