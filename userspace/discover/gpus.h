/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_GPUS_H
#define GPUIO_GPUS_H

struct gpuio;

/**
 * gpus_announce() - tell the module what the vendors' drivers call each GPU
 * @conn: a privileged connection
 *
 * Return: 0 or a negative errno.
 */
int gpus_announce(struct gpuio *conn);

#endif
