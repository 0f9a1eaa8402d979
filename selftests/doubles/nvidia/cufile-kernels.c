// SPDX-License-Identifier: GPL-2.0
/*
 * A double of the GPU kernels that the real libcufile launches for stream-ordered
 * calls. It calls each launcher through its exported symbol, so LD_PRELOAD puts these
 * in their place. A launcher returns whether it has succeeded.
 */
#include "cuda.h"

/* A host function of the library's fills it in, earlier in the stream. */
struct copy {
	const void *from;
	void *to;
	ssize_t size;
};

static void run_copy(void *data)
{
	const struct copy *copy = data;

	if (copy->size > 0)
		cuMemcpy(copy->to, copy->from, copy->size);
}

int cuFileCopyGpuWrap(struct copy *copy, struct stream *stream)
{
	return !cuLaunchHostFunc(stream, run_copy, copy);
}

int cuFileStreamWaitValue32(const void *address, struct stream *stream, uint32_t value)
{
	return !cuStreamWaitValue32(stream, address, value, 0);
}

/* The rest are for holes, files that lie in their inode, and transfers that have failed. */
int do_nothing(void)
{
	return 1;
}

ALIAS(cuFileCopyGpuWrapPosixIORetry, do_nothing);
ALIAS(cuFileStreamHandleInline, do_nothing);
ALIAS(cuFileStreamHandleSparse, do_nothing);

/*
 * C++'s operator delete. A worker of libcufile 1.9.1 calls into a stream's work item after it has
 * reported it done. If the worker is slow, the item has been freed by then and the program dies.
 */
ALIAS(_ZdlPv, do_nothing);
