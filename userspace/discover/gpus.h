/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_GPUS_H
#define GPUIO_GPUS_H

struct gpuio;

/* Tell the module what the drivers call each GPU. Needs privilege. Returns an exit status. */
int gpus_announce(struct gpuio *conn);

#endif
