// SPDX-License-Identifier: GPL-2.0

#include <linux/mutex.h>

#include "base/coverage.h"
#include "base/source_state.h"

const char * const gpuio_source_names[] = GPUIO_SOURCE_NAMES;

static DEFINE_MUTEX(status_lock);
static struct gpuio_source_status statuses[GPUIO_NR_SOURCES];
static bool switched_off[GPUIO_NR_SOURCES];
unsigned long gpuio_active_sources __read_mostly;

static unsigned int path_of(unsigned int source)
{
	return source == GPUIO_ACCT_SOURCE_LIBRARY ? GPUIO_ACCT_PATH_FALLBACK :
						     GPUIO_ACCT_PATH_FASTPATH;
}

static void update_coverage(unsigned int path)
{
	unsigned long states = 0;
	unsigned int i;
	bool off, failed, active;

	for (i = 0; i < GPUIO_NR_SOURCES; i++) {
		/* Until all have started, there is nothing to judge. */
		if (!statuses[i].since)
			return;
		if (path_of(i) == path)
			states |= BIT(statuses[i].state);
	}
	active = states & BIT(GPUIO_ACCT_SOURCE_STATE_ACTIVE);
	off = states & BIT(GPUIO_ACCT_SOURCE_STATE_OFF);
	failed = states & BIT(GPUIO_ACCT_SOURCE_STATE_FAILED);

	if (path == GPUIO_ACCT_PATH_FALLBACK) {
		/* The fallback exists whether or not the kernel can probe it. */
		failed |= states & BIT(GPUIO_ACCT_SOURCE_STATE_UNSUPPORTED);
		gpuio_coverage_set(path, GPUIO_ACCT_CAUSE_NO_LIBRARY,
				   states & BIT(GPUIO_ACCT_SOURCE_STATE_IDLE));
	} else if (!off && !failed) {
		/* With no driver for a fastpath, zero is a measurement. */
		active = true;
	}
	gpuio_coverage_set(path, GPUIO_ACCT_CAUSE_SOURCE_OFF, off);
	gpuio_coverage_set(path, GPUIO_ACCT_CAUSE_SOURCE_FAILED, failed);
	gpuio_coverage_set(path, GPUIO_MEASURED, active);
}

static void set_state(struct gpuio_source_status *status, enum gpuio_acct_source_state state)
{
	if (status->state != state || !status->since)
		status->since = gpuio_now();
	status->state = state;
	assign_bit(status - statuses, &gpuio_active_sources,
		   state == GPUIO_ACCT_SOURCE_STATE_ACTIVE);
	update_coverage(GPUIO_ACCT_PATH_FASTPATH);
	update_coverage(GPUIO_ACCT_PATH_FALLBACK);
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
			 gpuio_source_names[source]);
		set_state(status, GPUIO_ACCT_SOURCE_STATE_OFF);
	}
	mutex_unlock(&status_lock);
}

void gpuio_source_status(enum gpuio_acct_source source, struct gpuio_source_status *status)
{
	mutex_lock(&status_lock);
	*status = statuses[source];
	mutex_unlock(&status_lock);
}
