/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A request is a read or write that a program asks of a library: a synchronous
 * call or an entry of a batch. What it returns, less what a fastpath moved for
 * it, took the fallback. Nothing here sleeps.
 */
#ifndef GPUIO_REQUEST_H
#define GPUIO_REQUEST_H

#include "acct/op.h"
#include "library/program.h"

/* More than any GPU holds. */
#define GPUIO_MAX_REQUEST_SIZE	BIT_ULL(40)

/**
 * struct gpuio_credit - What a call's own thread did for it.
 * @fast: The bytes that it moved by a fastpath.
 * @refusal: A fastpath transfer that failed.
 * @gpu: The GPU of a fastpath transfer.
 * @buffered: It gave a driver a file without O_DIRECT.
 */
struct gpuio_credit {
	atomic64_t fast;
	struct gpuio_refusal refusal;
	u8 gpu;
	bool buffered;
};

#define GPUIO_NO_CREDIT	((struct gpuio_credit){ .gpu = GPUIO_GPU_UNKNOWN })

/**
 * struct gpuio_request - One request. The caller fills in the fields down to @api.
 * @handle: The library's handle for the file.
 * @address: In memory.
 * @offset: In the file.
 * @size: In bytes.
 * @direction: An enum gpuio_acct_direction.
 * @api: An enum gpuio_acct_api.
 * @location: From gpuio_buffer_locate().
 * @strayed: It ran on while its thread was taken to be elsewhere, so @credit may lack some.
 * @op: Counts it on the path call or batch.
 * @own_io: gpuio_own_io() when it began, or U64_MAX if that says nothing of it.
 * @claimant: For what other threads move.
 * @credit: Of a call.
 */
struct gpuio_request {
	u64 handle;
	u64 address;
	u64 offset;
	u64 size;
	u8 direction;
	u8 api;
	u8 location;
	bool strayed;
	struct gpuio_op *op;
	u64 own_io;
	struct gpuio_claimant claimant;
	struct gpuio_credit credit;
};

/* For the current task. Return: false if it cannot be counted, which has been noted. */
bool gpuio_request_begin(struct gpuio_program *program, struct gpuio_request *request,
			 enum gpuio_acct_path path);

/*
 * Count what it returned, or its positive errno, in a thread of the program's.
 * Return: whether some of it took the fallback.
 */
bool gpuio_request_end(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
		       unsigned int error);

/* Any task may call these two. */
void gpuio_request_cancel(struct gpuio_program *program, struct gpuio_request *request);
void gpuio_request_abandon(struct gpuio_program *program, struct gpuio_request *request,
			   enum gpuio_acct_cause cause);

#endif /* GPUIO_REQUEST_H */
