/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a program registers with a library, and what the library refuses it. */
#ifndef GPUIO_HANDLE_H
#define GPUIO_HANDLE_H

#include "acct/row_add.h"
#include "library/program.h"

/*
 * The current task's registration of @descriptor has returned @code, and if that is 0, has
 * stored a handle at @result.
 */
void gpuio_handle_registered(struct gpuio_program *program, const void __user *result,
			     const void __user *descriptor, s32 code);
void gpuio_handle_deregister(struct gpuio_program *program, u64 handle);

/*
 * Count for a handle's file, or for the rest if that is NULL. A failure is left out if the file
 * has one of a transfer from that time, which says more. Needs RCU, or a hold.
 */
void gpuio_handle_count(struct gpuio_process *process, struct gpuio_file *file,
			struct gpuio_key route, const struct gpuio_result *result);

/* Count what a library or a driver has refused the current task. @file is as above. */
void gpuio_refusal_count(struct gpuio_process *process, struct gpuio_file *file,
			 enum gpuio_acct_event event, s32 code, u64 size);

#endif /* GPUIO_HANDLE_H */
