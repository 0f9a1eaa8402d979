/* SPDX-License-Identifier: GPL-2.0 */
/* Learn from the GPU drivers which addresses they bind. */
#ifndef GPUIO_BINDING_H
#define GPUIO_BINDING_H

#include <linux/types.h>

/* Both sleep. */
void gpuio_bindings_start(void);
void gpuio_bindings_stop(void);

/* Return: whether a loaded driver lacks one of the probes. @text then names the first. */
bool gpuio_bindings_fault(char *text, size_t size);

#endif /* GPUIO_BINDING_H */
