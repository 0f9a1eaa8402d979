/* SPDX-License-Identifier: GPL-2.0 */
/* The table of sources, their switches and their states. */
#ifndef GPUIO_SOURCE_H
#define GPUIO_SOURCE_H

#include "core.h"

/**
 * struct gpuio_source - One kind of hook.
 * @name: Also that of its module parameter.
 * @start: Place the hooks, and call gpuio_source_report() whether or not that works.
 * @stop: Undo @start, whatever came of it, and abandon what is in flight.
 */
struct gpuio_source {
	const char *name;
	void (*start)(void);
	void (*stop)(void);
};

/**
 * struct gpuio_source_status - How a source is doing.
 * @name: The source's.
 * @state: Its state.
 * @since: When that began.
 * @detail: Why.
 */
struct gpuio_source_status {
	const char *name;
	enum gpuio_acct_source_state state;
	u64 since;
	char detail[96];
};

extern const struct gpuio_source gpuio_p2pdma_source;
extern const struct gpuio_source gpuio_ais_source;
extern const struct gpuio_source gpuio_nvfs_source;
extern const struct gpuio_source gpuio_library_source;

/**
 * gpuio_source_report() - Set a source's state, and with it the coverage. Sleeps.
 * @source: Whose. A source that is being switched off is not heard.
 * @state: The new state.
 * @format: Why, for users to read.
 * @...: For @format.
 */
__printf(3, 4) void gpuio_source_report(enum gpuio_acct_source source,
					enum gpuio_acct_source_state state,
					const char *format, ...);

/* Sleeps. */
void gpuio_source_status(enum gpuio_acct_source source, struct gpuio_source_status *status);

/* Any context. */
bool gpuio_source_is_active(enum gpuio_acct_source source);

int gpuio_sources_init(void);
void gpuio_sources_exit(void);

#endif /* GPUIO_SOURCE_H */
