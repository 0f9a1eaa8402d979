/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of hook offers to switch.c. */
#ifndef GPUIO_SOURCE_H
#define GPUIO_SOURCE_H

#include "base/source_state.h"

/**
 * struct gpuio_source - One kind of hook.
 * @start: Place the hooks, and call gpuio_source_report() whether or not that works.
 * @stop: Undo @start, whatever came of it, and abandon what is in flight.
 */
struct gpuio_source {
	void (*start)(void);
	void (*stop)(void);
};

extern const struct gpuio_source gpuio_p2pdma_source;
extern const struct gpuio_source gpuio_ais_source;
extern const struct gpuio_source gpuio_nvfs_source;
extern const struct gpuio_source gpuio_library_source;
extern const struct gpuio_source gpuio_file_source;

#endif /* GPUIO_SOURCE_H */
