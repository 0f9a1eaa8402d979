/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream-ordered call only queues an order. Its result is stored later, where no
 * probe is, so the transfers that serve it are counted instead. An order that none
 * serves is a gap. Nothing here sleeps.
 */
#ifndef GPUIO_STREAM_H
#define GPUIO_STREAM_H

#include "library/request.h"

/* For the current task's call with these arguments. Return: the order's number, or 0. */
u64 gpuio_stream_add(struct gpuio_program *program, enum gpuio_acct_api api, bool write,
		     const unsigned long *args);

/* The library has refused it, or passed it on to another. */
void gpuio_stream_retract(struct gpuio_program *program, u64 number);

/**
 * struct gpuio_transfer - One that the current task makes outside any request.
 * @fd: Its file.
 * @write: It is no read.
 * @copy: It goes through host memory.
 * @last: No other will follow for its order.
 * @offset: In the file.
 * @size: In bytes.
 */
struct gpuio_transfer {
	int fd;
	bool write;
	bool copy;
	bool last;
	u64 offset;
	u64 size;
};

/* Return: whether it would serve a stream-ordered call. */
bool gpuio_stream_awaits(struct gpuio_program *program, const struct gpuio_transfer *transfer);

/*
 * Take it off the order that it serves, which may be a request's. Its size is cut at the end of
 * the file. Return: whether that is a stream-ordered call, which @asked then describes.
 */
bool gpuio_stream_serve(struct gpuio_program *program, struct gpuio_transfer *transfer,
			struct gpuio_request *asked);

void __gpuio_stream_serve_fast(struct gpuio_program *program, struct gpuio_op *op,
			       struct gpuio_transfer transfer);

/* The current task has begun @op, and a driver has taken it. Needs RCU. */
static __always_inline void gpuio_stream_serve_fast(struct gpuio_op *op, int fd, bool write,
						    u64 offset)
{
	struct gpuio_thread *thread = op->account->thread;
	struct gpuio_program *program;

	if (op->call || !thread)
		return;
	program = READ_ONCE(thread->process->library);
	if (program && unlikely(READ_ONCE(program->streams.count)))
		__gpuio_stream_serve_fast(program, op, (struct gpuio_transfer){
			.fd = fd, .write = write, .offset = offset, .size = op->size,
		});
}

/* For a program that has no user left. It may reschedule. */
void gpuio_streams_free(struct gpuio_program *program);

#endif /* GPUIO_STREAM_H */
