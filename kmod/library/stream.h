/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream-ordered call only queues an order. Its result is stored later, where no probe is,
 * so its order stays until transfers have covered it. Nothing here sleeps.
 */
#ifndef GPUIO_STREAM_H
#define GPUIO_STREAM_H

#include "library/request.h"

/* For the current task's call with these arguments. Return: the order's number, or 0. */
u64 gpuio_stream_add(struct gpuio_program *program, const struct gpuio_site *site, bool write,
		     const unsigned long *args);

/* The library has refused it, or passed it on to another. */
void gpuio_stream_retract(struct gpuio_program *program, u64 number);

/*
 * A program may change a call's offset until the stream has come to it. These two need the
 * orders' lock. Return: the oldest order on @target, or NULL.
 */
struct gpuio_order *gpuio_stream_next_on(struct gpuio_program *program,
					 const struct gpuio_target *target);

void gpuio_stream_drop(struct gpuio_program *program, struct gpuio_order *order);

/* For a program that has no user left. It may reschedule. */
void gpuio_streams_free(struct gpuio_program *program);

#endif /* GPUIO_STREAM_H */
