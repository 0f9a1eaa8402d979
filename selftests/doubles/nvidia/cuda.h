/* SPDX-License-Identifier: GPL-2.0 */
/* What programs here call in libcuda and libcufile. */
#ifndef NVIDIA_DOUBLE_CUDA_H
#define NVIDIA_DOUBLE_CUDA_H

#include <stdint.h>

#include "../workload/gpufile.h"

/* The C calling convention lets a function ignore its trailing arguments. */
#define ALIAS(name, target)	asm(".globl " #name "; .set " #name ", " #target)

struct stream;

int cuInit(unsigned int flags);
int cuDeviceGetPCIBusId(char *text, int size, int device);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuCtxGetCurrent(void **context);
int cuMemAlloc_v2(void **address, size_t size);
int cuMemcpy(void *to, const void *from, size_t size);
int cuMemsetD8_v2(void *address, unsigned char value, size_t size);
int cuPointerGetAttribute(void *value, int attribute, void *address);
int cuLaunchHostFunc(struct stream *stream, void (*function)(void *), void *data);
int cuStreamWaitValue32(struct stream *stream, const void *from, uint32_t value,
			unsigned int flags);

struct gpufile_error cuFileDriverOpen(void);
struct gpufile_error cuFileHandleRegister(void **handle, struct gpufile_descr *descr);
ssize_t cuFileRead(void *handle, void *buffer, size_t size, off_t offset, off_t buffer_offset);
ssize_t cuFileWrite(void *handle, void *buffer, size_t size, off_t offset, off_t buffer_offset);

#endif
