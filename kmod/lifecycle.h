/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks on fork, exec and exit, which concern several layers. */
#ifndef GPUIO_LIFECYCLE_H
#define GPUIO_LIFECYCLE_H

int gpuio_lifecycle_init(void);
void gpuio_lifecycle_exit(void);

#endif /* GPUIO_LIFECYCLE_H */
