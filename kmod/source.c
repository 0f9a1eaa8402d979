// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>

#include "coverage.h"
#include "library/registry.h"
#include "source.h"

static struct slot {
	const struct gpuio_source *source;
	bool disabled;
	struct gpuio_source_status status;
} slots[GPUIO_NR_SOURCES] = {
	[GPUIO_ACCT_SOURCE_P2PDMA]	= { &gpuio_p2pdma_source },
	[GPUIO_ACCT_SOURCE_AIS]		= { &gpuio_ais_source },
	[GPUIO_ACCT_SOURCE_NVFS]	= { &gpuio_nvfs_source },
	[GPUIO_ACCT_SOURCE_LIBRARY]	= { &gpuio_library_source },
};

/* Held across a start or stop. It guards `running` and nests outside the sources' own locks. */
static DEFINE_MUTEX(switch_lock);
static bool running;

/* Guards the statuses. `disabled` changes under both locks. */
static DEFINE_MUTEX(status_lock);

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
		if (!slots[i].status.since)
			return;
		if (path_of(i) == path)
			states |= BIT(slots[i].status.state);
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

static void set_state(struct slot *slot, enum gpuio_acct_source_state state)
{
	if (slot->status.state != state || !slot->status.since)
		slot->status.since = gpuio_now();
	WRITE_ONCE(slot->status.state, state);
	update_coverage(GPUIO_ACCT_PATH_FASTPATH);
	update_coverage(GPUIO_ACCT_PATH_FALLBACK);
}

void gpuio_source_report(enum gpuio_acct_source source, enum gpuio_acct_source_state state,
			 const char *format, ...)
{
	struct slot *slot = &slots[source];
	va_list args;

	mutex_lock(&status_lock);
	if (!slot->disabled) {
		va_start(args, format);
		vscnprintf(slot->status.detail, sizeof(slot->status.detail), format, args);
		va_end(args);
		set_state(slot, state);
	}
	mutex_unlock(&status_lock);
}

void gpuio_source_status(enum gpuio_acct_source source, struct gpuio_source_status *status)
{
	mutex_lock(&status_lock);
	*status = slots[source].status;
	mutex_unlock(&status_lock);
	status->name = slots[source].source->name;
}

bool gpuio_source_is_active(enum gpuio_acct_source source)
{
	return READ_ONCE(slots[source].status.state) == GPUIO_ACCT_SOURCE_STATE_ACTIVE;
}

/* The gap opens before the hooks go, and closes only when the source reports. */
static void set_disabled(struct slot *slot, bool disabled)
{
	mutex_lock(&status_lock);
	slot->disabled = disabled;
	if (disabled && running) {
		snprintf(slot->status.detail, sizeof(slot->status.detail),
			 "the module parameter %s is N", slot->source->name);
		set_state(slot, GPUIO_ACCT_SOURCE_STATE_OFF);
	}
	mutex_unlock(&status_lock);
}

static int set_switch(const char *text, const struct kernel_param *param)
{
	struct slot *slot = param->arg;
	bool on = true;

	if (text && kstrtobool(text, &on))
		return -EINVAL;

	mutex_lock(&switch_lock);
	if (on == slot->disabled) {
		set_disabled(slot, !on);
		if (running)
			(on ? slot->source->start : slot->source->stop)();
	}
	mutex_unlock(&switch_lock);
	return 0;
}

static int get_switch(char *text, const struct kernel_param *param)
{
	const struct slot *slot = param->arg;

	return sprintf(text, "%c\n", READ_ONCE(slot->disabled) ? 'N' : 'Y');
}

static const struct kernel_param_ops switch_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_switch,
	.get = get_switch,
};

module_param_cb(p2pdma, &switch_ops, &slots[GPUIO_ACCT_SOURCE_P2PDMA], 0644);
MODULE_PARM_DESC(p2pdma, "Count block I/O to and from GPU memory (Y/N)");
module_param_cb(ais, &switch_ops, &slots[GPUIO_ACCT_SOURCE_AIS], 0644);
MODULE_PARM_DESC(ais, "Count amdgpu's AIS transfers (Y/N)");
module_param_cb(nvfs, &switch_ops, &slots[GPUIO_ACCT_SOURCE_NVFS], 0644);
MODULE_PARM_DESC(nvfs, "Count nvidia-fs's transfers (Y/N)");
module_param_cb(library, &switch_ops, &slots[GPUIO_ACCT_SOURCE_LIBRARY], 0644);
MODULE_PARM_DESC(library, "Count the calls of attached libraries, and so the fallback (Y/N)");

int gpuio_sources_init(void)
{
	struct slot *slot;

	mutex_lock(&switch_lock);
	running = true;
	for (slot = slots; slot < slots + GPUIO_NR_SOURCES; slot++) {
		if (slot->disabled)
			set_disabled(slot, true);
		else
			slot->source->start();
	}
	WRITE_ONCE(gpuio_hooked_time, gpuio_now());
	mutex_unlock(&switch_lock);
	return 0;
}

void gpuio_sources_exit(void)
{
	struct slot *slot = slots + GPUIO_NR_SOURCES;

	mutex_lock(&switch_lock);
	while (slot-- != slots) {
		if (slot->disabled)
			continue;
		set_disabled(slot, true);
		slot->source->stop();
	}
	running = false;
	mutex_unlock(&switch_lock);
	gpuio_libraries_free();
}
