/* SPDX-License-Identifier: GPL-2.0 */
/* Learn from the GPU drivers which addresses they bind. Both sleep. */
#ifndef GPUIO_BINDING_H
#define GPUIO_BINDING_H

void gpuio_bindings_start(void);
void gpuio_bindings_stop(void);

#endif /* GPUIO_BINDING_H */
