/* SPDX-License-Identifier: GPL-2.0 */
/* What a transfer on a file means for a library, whichever hook sees it. Preemption is off. */
#ifndef GPUIO_TRANSFER_H
#define GPUIO_TRANSFER_H

#include "acct/op.h"
#include "acct/open_file.h"
#include "library/program.h"

/**
 * struct gpuio_transfer - One that the current task begins.
 * @file: Held by the caller.
 * @offset: In the file.
 * @size: In bytes, as asked.
 * @write: It is no read.
 */
struct gpuio_transfer {
	struct file *file;
	u64 offset;
	u64 size;
	bool write;
};

/* It is sent down a fastpath, which is @api's. @thread: the current task's. */
const struct gpuio_open_file *gpuio_transfer_is_fast(struct gpuio_thread *thread,
						     const struct gpuio_transfer *transfer,
						     enum gpuio_acct_api api);

/* The same for a driver, whose file may be NULL, and begin its op. Return: as gpuio_op_begin(). */
struct gpuio_op *gpuio_driver_begin(struct gpuio_thread *thread, enum gpuio_acct_source source,
				    unsigned int gpu, enum gpuio_acct_via via,
				    const struct gpuio_transfer *transfer, bool unaligned);

/**
 * gpuio_fallback_begin() - Begin the op of a transfer that a library makes through host memory.
 * @thread: The current task's.
 * @transfer: Its file is stored.
 * @api: The library's.
 * @buffered_gpu: For a driver that was given a file without O_DIRECT, its GPU; or else -1.
 *
 * Return: As gpuio_op_begin().
 */
struct gpuio_op *gpuio_fallback_begin(struct gpuio_thread *thread,
				      const struct gpuio_transfer *transfer,
				      enum gpuio_acct_api api, int buffered_gpu);

/* Return: the API of a probed library without a name of its own that has asked for it, or -1. */
int gpuio_unnamed_issuer(struct gpuio_thread *thread, const struct gpuio_transfer *transfer);

#endif /* GPUIO_TRANSFER_H */
