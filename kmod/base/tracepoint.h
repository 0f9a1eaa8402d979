/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints by name, since the kernel exports few of them. */
#ifndef GPUIO_TRACEPOINT_H
#define GPUIO_TRACEPOINT_H

#include <linux/tracepoint.h>

/**
 * struct gpuio_tracepoint - A callback on a tracepoint. An empty one ends a table.
 * @name: The tracepoint's.
 * @callback: Preemption may be on or off when it runs.
 * @found: The tracepoint, while attached.
 */
struct gpuio_tracepoint {
	const char *name;
	void *callback;
	struct tracepoint *found;
};

/* The build fails if the callback does not fit the tracepoint. */
#define GPUIO_TRACEPOINT(event, function) {						\
	.name = #event,									\
	.callback = __builtin_choose_expr(						\
		sizeof(check_trace_callback_type_##event(function), 1), function, 0),	\
}

/*
 * All of a table in order, or none. Return: 0, -ENOENT if the kernel lacks one, or another
 * errno.
 */
int gpuio_tracepoints_attach(struct gpuio_tracepoint *table);

/* Attached or not. It waits until no callback runs. */
void gpuio_tracepoints_detach(struct gpuio_tracepoint *table);

#endif /* GPUIO_TRACEPOINT_H */
