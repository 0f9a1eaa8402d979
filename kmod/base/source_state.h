/* SPDX-License-Identifier: GPL-2.0 */
/* The sources' states, and the coverage that follows from them. */
#ifndef GPUIO_SOURCE_STATE_H
#define GPUIO_SOURCE_STATE_H

#include "base/core.h"

struct gpuio_source_status {
	enum gpuio_acct_source_state state;
	u64 since;
	char detail[96];
};

extern const char * const gpuio_source_names[GPUIO_NR_SOURCES];

/* Set a source's state, with the reason for users to read. Sleeps, as do the next two. */
__printf(3, 4) void gpuio_source_report(enum gpuio_acct_source source,
					enum gpuio_acct_source_state state,
					const char *format, ...);

/*
 * A source that is switched off is not heard. The gap opens before its hooks go,
 * and closes only when it reports again.
 */
void gpuio_source_set_off(enum gpuio_acct_source source, bool off);

void gpuio_source_status(enum gpuio_acct_source source, struct gpuio_source_status *status);

/* Bypass has a switch of its own, within the source file. Sleeps. */
void gpuio_bypass_set_off(bool off);

/* Since when bypass is counted, or 0. */
extern u64 gpuio_bypass_since;

extern unsigned long gpuio_active_sources;

/* Any context. */
static inline bool gpuio_source_is_active(enum gpuio_acct_source source)
{
	return READ_ONCE(gpuio_active_sources) & BIT(source);
}

#endif /* GPUIO_SOURCE_STATE_H */
