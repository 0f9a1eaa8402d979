// SPDX-License-Identifier: GPL-2.0

#include <linux/moduleparam.h>
#include <linux/mutex.h>

#include "sources/source.h"
#include "sources/switch.h"

/* Bypass has no hooks of its own. */
#define BYPASS_SLOT	GPUIO_NR_SOURCES

static struct slot {
	const struct gpuio_source *source;
	bool disabled;
} slots[] = {
	[GPUIO_ACCT_SOURCE_P2PDMA]	= { &gpuio_p2pdma_source },
	[GPUIO_ACCT_SOURCE_AIS]		= { &gpuio_ais_source },
	[GPUIO_ACCT_SOURCE_NVFS]	= { &gpuio_nvfs_source },
	[GPUIO_ACCT_SOURCE_LIBRARY]	= { &gpuio_library_source },
	[GPUIO_ACCT_SOURCE_FILE]	= { &gpuio_file_source },
	[BYPASS_SLOT]			= {},
};

/* Held across a start or stop. It guards `running` and `disabled`. */
static DEFINE_MUTEX(switch_lock);
static bool running;

static void set_off(struct slot *slot, bool off)
{
	if (slot->source)
		gpuio_source_set_off(slot - slots, off);
	else
		gpuio_bypass_set_off(off);
}

static void turn(struct slot *slot, bool on)
{
	set_off(slot, !on);
	if (slot->source)
		(on ? slot->source->start : slot->source->stop)();
}

static int set_switch(const char *text, const struct kernel_param *param)
{
	struct slot *slot = param->arg;
	bool on = true;

	if (text && kstrtobool(text, &on))
		return -EINVAL;

	mutex_lock(&switch_lock);
	if (on == slot->disabled) {
		WRITE_ONCE(slot->disabled, !on);
		if (running)
			turn(slot, on);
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
MODULE_PARM_DESC(library, "Count the calls of attached libraries (Y/N)");
module_param_cb(file_io, &switch_ops, &slots[GPUIO_ACCT_SOURCE_FILE], 0644);
MODULE_PARM_DESC(file_io, "Count file I/O with host memory: the fallback and bypass (Y/N)");
module_param_cb(bypass, &switch_ops, &slots[BYPASS_SLOT], 0644);
MODULE_PARM_DESC(bypass, "Count the file I/O of GPU programs that goes past the libraries (Y/N)");

int gpuio_sources_init(void)
{
	struct slot *slot;

	mutex_lock(&switch_lock);
	running = true;
	for (slot = slots; slot < slots + ARRAY_SIZE(slots); slot++) {
		if (slot->disabled)
			set_off(slot, true);
		else
			turn(slot, true);
	}
	WRITE_ONCE(gpuio_hooked_time, gpuio_now());
	mutex_unlock(&switch_lock);
	return 0;
}

void gpuio_sources_exit(void)
{
	struct slot *slot = slots + ARRAY_SIZE(slots);

	mutex_lock(&switch_lock);
	while (slot-- != slots) {
		if (!slot->disabled)
			turn(slot, false);
	}
	running = false;
	mutex_unlock(&switch_lock);
}
