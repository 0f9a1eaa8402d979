// SPDX-License-Identifier: GPL-2.0
/* A double of hipFile as it is built for NVIDIA's GPUs: each entry point calls cuFile's. */
#include "cuda.h"

struct gpufile_error hipFileDriverOpen(void)
{
	return cuFileDriverOpen();
}

struct gpufile_error hipFileHandleRegister(void **handle, struct gpufile_descr *descr)
{
	return cuFileHandleRegister(handle, descr);
}

/* The compiler makes this a jump, so that both functions return at once. */
ssize_t hipFileRead(void *handle, void *buffer, size_t size, off_t offset, off_t skip)
{
	return cuFileRead(handle, buffer, size, offset, skip);
}

/* This one stays a call. */
ssize_t hipFileWrite(void *handle, void *buffer, size_t size, off_t offset, off_t skip)
{
	ssize_t result = cuFileWrite(handle, buffer, size, offset, skip);

	return result < -1 ? -GPUFILE_INVALID_VALUE : result;
}
