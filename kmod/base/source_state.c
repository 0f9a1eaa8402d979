// SPDX-License-Identifier: GPL-2.0

#include <linux/module.h>
#include <linux/mutex.h>

#include "base/coverage.h"
#include "base/source_state.h"

const char * const gpuio_source_names[] = GPUIO_SOURCE_NAMES;

static DEFINE_MUTEX(status_lock);
static struct gpuio_source_status statuses[GPUIO_NR_SOURCES];
static bool switched_off[GPUIO_NR_SOURCES];
unsigned long gpuio_active_sources __read_mostly;
u64 gpuio_bypass_since __read_mostly;
static bool bypass_is_off;

#define SOURCE(name)	BIT(GPUIO_ACCT_SOURCE_##name)
#define STATE(name)	BIT(GPUIO_ACCT_SOURCE_STATE_##name)

/* The fastpath needs the source file too, for storage that makes no bios. */
static const unsigned long sources_of[GPUIO_COVERED_PATHS] = {
	[GPUIO_FASTPATH] = SOURCE(P2PDMA) | SOURCE(AIS) | SOURCE(NVFS) | SOURCE(FILE),
	[GPUIO_FALLBACK] = SOURCE(FILE),
	[GPUIO_CALLS] = SOURCE(LIBRARY),
	[GPUIO_BYPASS] = SOURCE(FILE),
};

static void update_path(unsigned int path)
{
	unsigned long states = 0;
	unsigned int i;

	for_each_set_bit(i, &sources_of[path], GPUIO_NR_SOURCES)
		states |= BIT(statuses[i].state);
	if (path == GPUIO_BYPASS && bypass_is_off)
		states = STATE(OFF);
	/* Calls are made whether or not the kernel can probe them. */
	if (path == GPUIO_CALLS && states & STATE(UNSUPPORTED))
		states = STATE(FAILED);

	if (path == GPUIO_CALLS)
		gpuio_coverage_set(path, GPUIO_ACCT_CAUSE_NO_LIBRARY, states & STATE(IDLE));
	gpuio_coverage_set(path, GPUIO_ACCT_CAUSE_SOURCE_OFF, states & STATE(OFF));
	gpuio_coverage_set(path, GPUIO_ACCT_CAUSE_SOURCE_FAILED, states & STATE(FAILED));
	gpuio_coverage_set(path, GPUIO_MEASURED, states & STATE(ACTIVE));

	if (path == GPUIO_BYPASS && !(states & STATE(ACTIVE)))
		WRITE_ONCE(gpuio_bypass_since, 0);
	else if (path == GPUIO_BYPASS && !gpuio_bypass_since)
		WRITE_ONCE(gpuio_bypass_since,
			   THIS_MODULE->state == MODULE_STATE_LIVE ? gpuio_now() : gpuio_load_time);
}

static void update_coverage(void)
{
	unsigned int i;

	/* Until all have started, there is nothing to judge. */
	for (i = 0; i < GPUIO_NR_SOURCES; i++) {
		if (!statuses[i].since)
			return;
	}
	for (i = 0; i < GPUIO_COVERED_PATHS; i++)
		update_path(i);
}

static void set_state(struct gpuio_source_status *status, enum gpuio_acct_source_state state)
{
	if (status->state != state || !status->since)
		status->since = gpuio_now();
	status->state = state;
	assign_bit(status - statuses, &gpuio_active_sources,
		   state == GPUIO_ACCT_SOURCE_STATE_ACTIVE);
	update_coverage();
}

void gpuio_source_report(enum gpuio_acct_source source, enum gpuio_acct_source_state state,
			 const char *format, ...)
{
	struct gpuio_source_status *status = &statuses[source];
	va_list args;

	mutex_lock(&status_lock);
	if (!switched_off[source]) {
		va_start(args, format);
		vscnprintf(status->detail, sizeof(status->detail), format, args);
		va_end(args);
		set_state(status, state);
	}
	mutex_unlock(&status_lock);
}

void gpuio_source_set_off(enum gpuio_acct_source source, bool off)
{
	struct gpuio_source_status *status = &statuses[source];

	mutex_lock(&status_lock);
	switched_off[source] = off;
	if (off) {
		snprintf(status->detail, sizeof(status->detail), "the module parameter %s is N",
			 source == GPUIO_ACCT_SOURCE_FILE ? "file_io" : gpuio_source_names[source]);
		set_state(status, GPUIO_ACCT_SOURCE_STATE_OFF);
	}
	mutex_unlock(&status_lock);
}

void gpuio_bypass_set_off(bool off)
{
	mutex_lock(&status_lock);
	bypass_is_off = off;
	update_coverage();
	mutex_unlock(&status_lock);
}

void gpuio_source_status(enum gpuio_acct_source source, struct gpuio_source_status *status)
{
	mutex_lock(&status_lock);
	*status = statuses[source];
	mutex_unlock(&status_lock);
}
