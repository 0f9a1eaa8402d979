/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs here call in the double of hipFile, which has no header. */
#ifndef LINKED_H
#define LINKED_H

#include "../workload/gpufile.h"

int hipInit(unsigned int flags);
int hipMalloc(void **address, size_t size);
struct gpufile_error hipFileHandleRegister(void **handle, struct gpufile_descr *descr);
ssize_t hipFileRead(void *handle, void *buffer, size_t size, off_t offset, off_t buffer_offset);

/* The same, built with VENDOR=inner. */
struct gpufile_error innerHandleRegister(void **handle, struct gpufile_descr *descr);
struct gpufile_error innerBufRegister(const void *buffer, size_t size, int flags);
ssize_t innerRead(void *handle, void *buffer, size_t size, off_t offset, off_t skip);

#endif
