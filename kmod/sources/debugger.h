/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A debugger would take a probe's breakpoint for the program's code, and CRIU would save it.
 * So a process loses its breakpoints before its tracer's ptrace() returns. Both calls sleep.
 */
#ifndef GPUIO_DEBUGGER_H
#define GPUIO_DEBUGGER_H

#include "sources/uprobes.h"

/* Call @fn for each set that has probes in place, under the lock that keeps them so. */
typedef void gpuio_sets_fn(void (*fn)(const struct gpuio_uprobe_set *set, void *arg), void *arg);

void gpuio_debuggers_start(gpuio_sets_fn *for_each_set);

/* Under no lock that @for_each_set takes. */
void gpuio_debuggers_stop(void);

#endif /* GPUIO_DEBUGGER_H */
