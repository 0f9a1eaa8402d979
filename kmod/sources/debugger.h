/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A debugger would take a probe's breakpoint for the program's code, and CRIU would save it.
 * So a process loses its breakpoints before its tracer's ptrace() returns. All here sleeps.
 */
#ifndef GPUIO_DEBUGGER_H
#define GPUIO_DEBUGGER_H

#include "sources/uprobes.h"

typedef void gpuio_set_fn(const struct gpuio_uprobe_set *set, void *arg);

/* Call @fn for each set that has probes in place, under the lock that keeps them so. */
typedef void gpuio_sets_fn(gpuio_set_fn *fn, void *arg);

/* The hooks are needed only while there are probes. Both need that lock, and may be repeated. */
void gpuio_debuggers_follow(gpuio_sets_fn *for_each_set);
void gpuio_debuggers_unfollow(void);

/* After the second, and without the lock: wait for the tracers that are being served. */
void gpuio_debuggers_drain(void);

#endif /* GPUIO_DEBUGGER_H */
