/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A slice is a pread() or pwrite() that a library makes. One with a buffer in host
 * memory is evidence of the fallback, for stream-ordered calls and for storage whose
 * fastpath would not be seen. Its probes are on the call instruction and on the next,
 * so it is kept like a call. Nothing here sleeps.
 */
#ifndef GPUIO_SLICE_H
#define GPUIO_SLICE_H

#include "library/caller.h"

enum gpuio_slice_use {
	GPUIO_SLICES_NEEDED,
	GPUIO_SLICES_NOT_YET,
	/* The process is to lose the probes, and does not get them back. */
	GPUIO_SLICES_NEVER,
};

/* For the current task. With @hit, it has come to such a probe. */
enum gpuio_slice_use gpuio_slice_use(bool hit);

/* For the current task. The call's first arguments are filled in. */
void gpuio_slice_enter(struct gpuio_caller *caller, struct gpuio_call *call);
void gpuio_slice_leave(struct gpuio_caller *caller, struct gpuio_call *call, long result);

#endif /* GPUIO_SLICE_H */
