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

/**
 * gpuio_tracepoints_attach() - Attach all of a table in order, or none.
 * @table: The callbacks.
 *
 * Return: 0 or a negative errno; -ENOENT if the kernel lacks one.
 */
int gpuio_tracepoints_attach(struct gpuio_tracepoint *table);

/**
 * gpuio_tracepoints_detach() - Detach a table, and wait until no callback runs.
 * @table: The callbacks, attached or not.
 */
void gpuio_tracepoints_detach(struct gpuio_tracepoint *table);

#endif /* GPUIO_TRACEPOINT_H */
