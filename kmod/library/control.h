/* SPDX-License-Identifier: GPL-2.0 */
/* The libraries' functions that are not a synchronous read or write. */
#ifndef GPUIO_CONTROL_H
#define GPUIO_CONTROL_H

#include "library/caller.h"

/* @wrapped: a wrapper's call, which this one replaces, has been counted at its entry. */
void gpuio_control_enter(struct gpuio_call *call, bool wrapped);

/* @ok: for those that return an error structure, whose first word is the code. */
void gpuio_control_leave(struct gpuio_call *call, s32 code);

/* Forget what the call has asked for at its entry. */
void gpuio_control_retract(struct gpuio_call *call);

#endif /* GPUIO_CONTROL_H */
