/* SPDX-License-Identifier: GPL-2.0 */
/* libaio and io_uring. The hooks run with preemption off, and their ops are filed as pending. */
#ifndef GPUIO_FILE_ASYNC_H
#define GPUIO_FILE_ASYNC_H

#include "base/kprobes.h"
#include "sources/file_op.h"

void gpuio_hit_aio_read(struct gpuio_regs *regs);
void gpuio_hit_aio_write(struct gpuio_regs *regs);
void gpuio_hit_aio_complete(struct gpuio_regs *regs);
void gpuio_hit_uring_issue(struct gpuio_regs *regs);

/* The thread's io_submit() returns, and has begun an op. */
void gpuio_aio_submitted(struct gpuio_thread *thread, struct pt_regs *regs, long result);

/* These sleep. Return: 0 or a negative errno. */
int gpuio_async_start(void);
void gpuio_async_stop(void);

#endif /* GPUIO_FILE_ASYNC_H */
