/* SPDX-License-Identifier: GPL-2.0 */
/* The table of sources, and the module parameters that switch them. */
#ifndef GPUIO_SWITCH_H
#define GPUIO_SWITCH_H

int gpuio_sources_init(void);
void gpuio_sources_exit(void);

#endif /* GPUIO_SWITCH_H */
