/* SPDX-License-Identifier: GPL-2.0 */
/* Find where a library calls pread() and pwrite(). */
#ifndef GPUIO_SLICES_H
#define GPUIO_SLICES_H

#include "exits.h"
#include "probes.h"

/* Adds the calls that are beyond doubt, each with the next instruction for its exit. */
void add_slices(struct code *code, struct gpuio_probes *probes);

#endif /* GPUIO_SLICES_H */
