/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a library has made the system call that the current task is in. */
#ifndef GPUIO_ISSUER_H
#define GPUIO_ISSUER_H

#include "acct/role.h"

/*
 * Up to three frames are libc's, and a preloaded wrapper may add its own. The stack is unwound,
 * because a search would find the return addresses of earlier calls.
 */
#define GPUIO_MAX_FRAMES	6

/* Preemption is off. Return: the library's code, or NULL. */
const struct gpuio_text *gpuio_issuer(struct gpuio_thread *thread);

#endif /* GPUIO_ISSUER_H */
