// SPDX-License-Identifier: GPL-2.0
/* gpuio_acct: accounts storage I/O to and from GPU memory. */

#include <linux/module.h>
#include <linux/random.h>

#include "cgroup.h"
#include "client.h"
#include "core.h"
#include "gpu.h"
#include "netlink/family.h"
#include "pmu.h"
#include "reaper.h"
#include "source.h"
#include "task.h"

/* core.h describes these. */
DEFINE_MUTEX(gpuio_lock);
DEFINE_SPINLOCK(gpuio_links);
u64 gpuio_load_id __read_mostly;
u64 gpuio_load_time __read_mostly;
u64 gpuio_hooked_time __read_mostly = U64_MAX;
atomic64_t gpuio_losses[GPUIO_NR_LOSS_KINDS];

/* Started in this order and stopped in the reverse. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ gpuio_gpus_init, gpuio_gpus_exit },
	{ gpuio_cgroups_init, gpuio_cgroups_exit },
	{ NULL, gpuio_tasks_free },
	{ gpuio_reaper_init, gpuio_reaper_exit },
	{ gpuio_tasks_init, gpuio_tasks_exit },
	{ gpuio_pmu_init, gpuio_pmu_exit },
	{ gpuio_sources_init, gpuio_sources_exit },
	{ NULL, gpuio_clients_exit },
	{ gpuio_family_init, gpuio_family_exit },
};

static void stop_parts(unsigned int count)
{
	while (count--)
		parts[count].exit();
}

static int __init gpuio_init(void)
{
	unsigned int i;
	int err;

	gpuio_load_id = get_random_u64();
	gpuio_load_time = gpuio_now();

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		err = parts[i].init ? parts[i].init() : 0;
		if (err) {
			stop_parts(i);
			return err;
		}
	}
	return 0;
}
module_init(gpuio_init);

static void __exit gpuio_exit(void)
{
	stop_parts(ARRAY_SIZE(parts));
}
module_exit(gpuio_exit);

MODULE_DESCRIPTION("Accounting of storage I/O to and from GPU memory");
MODULE_VERSION(GPUIO_VERSION);
MODULE_LICENSE("GPL");
