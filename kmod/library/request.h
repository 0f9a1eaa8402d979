/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A request is a read or write that a program asks of a library: a synchronous
 * call or an entry of a batch. What it returns, less what a fastpath moved for
 * it, took the fallback. Nothing here sleeps.
 */
#ifndef GPUIO_REQUEST_H
#define GPUIO_REQUEST_H

#include "pool.h"

/* More than any GPU holds. A library that a user wrote could otherwise wrap the totals. */
#define GPUIO_MAX_REQUEST_SIZE	BIT_ULL(40)

/**
 * struct gpuio_request - One request. The caller fills in the fields down to @api.
 * @handle: The library's handle for the file.
 * @address: In memory.
 * @offset: In the file.
 * @size: In bytes.
 * @direction: An enum gpuio_acct_direction.
 * @api: An enum gpuio_acct_api.
 * @location: From gpuio_buffer_locate().
 * @fast_gpu: The GPU of a fastpath transfer that its own thread made.
 * @buffered: Its thread gave the driver a file without O_DIRECT.
 * @op: Counts it on the path call or batch.
 * @mark: The pool's count when it began.
 * @fast: The bytes that its own thread moved by a fastpath.
 * @refusal: A fastpath transfer of its own thread's that failed.
 * @waiting: Of a batch entry: in the pool's list.
 */
struct gpuio_request {
	u64 handle;
	u64 address;
	u64 offset;
	u64 size;
	u8 direction;
	u8 api;
	u8 location;
	u8 fast_gpu;
	bool buffered;
	struct gpuio_op *op;
	u64 mark;
	atomic64_t fast;
	struct gpuio_refusal refusal;
	struct list_head waiting;
};

struct gpuio_op;
struct gpuio_thread;

/**
 * gpuio_request_begin() - Open a request of the current task's.
 * @thread: The current task's.
 * @request: Which.
 * @path: Call or batch.
 *
 * Return: False if it cannot be counted, which has been recorded.
 */
bool gpuio_request_begin(struct gpuio_thread *thread, struct gpuio_request *request,
			 enum gpuio_acct_path path);

/**
 * gpuio_request_end() - Count a request, and its remainder. This ends its op.
 * @process: The current task's.
 * @request: Which.
 * @bytes: What it returned.
 * @error: 0, or a positive errno if it failed.
 *
 * Return: Whether some of it took the fallback.
 */
bool gpuio_request_end(struct gpuio_process *process, struct gpuio_request *request, u64 bytes,
		       unsigned int error);

/**
 * gpuio_request_credit() - Tell a process's requests that a transfer has ended.
 * @thread: Who submitted it.
 * @op: The transfer, on any path.
 * @bytes: What it moved.
 * @error: 0 or a positive errno.
 *
 * Context: Any, before whoever waits for the transfer is woken.
 */
void gpuio_request_credit(struct gpuio_thread *thread, const struct gpuio_op *op, u64 bytes,
			  unsigned int error);

/* The current task has given a driver a file without O_DIRECT. */
void gpuio_request_note_buffered(void);

#endif /* GPUIO_REQUEST_H */
