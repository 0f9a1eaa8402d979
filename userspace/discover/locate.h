/* SPDX-License-Identifier: GPL-2.0 */
/* Turn a lead into files. Runs in a worker. */
#ifndef GPUIO_LOCATE_H
#define GPUIO_LOCATE_H

#include "worker.h"

/* Pass each file of the worker's present lead to attach_file(). */
void locate_lead(struct worker *worker);

#endif /* GPUIO_LOCATE_H */
