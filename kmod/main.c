// SPDX-License-Identifier: GPL-2.0
/* gpuio_acct: accounts storage I/O to and from GPU memory. */

#include <linux/module.h>
#include <linux/random.h>

#include "acct/fold.h"
#include "acct/open_file.h"
#include "acct/pmu.h"
#include "acct/role.h"
#include "base/gpu.h"
#include "library/call.h"
#include "lifecycle.h"
#include "netlink/family.h"
#include "netlink/subscriber.h"
#include "reaper.h"
#include "sources/library.h"
#include "sources/switch.h"

/* Started in this order and stopped in the reverse. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ gpuio_gpus_init, gpuio_gpus_exit },
	{ gpuio_births_init, gpuio_births_exit },
	{ gpuio_cgroups_init, gpuio_cgroups_exit },
	{ gpuio_tasks_init, gpuio_tasks_exit },
	{ NULL, gpuio_fold_exit },
	{ NULL, gpuio_setups_exit },
	{ gpuio_reaper_init, gpuio_reaper_exit },
	{ gpuio_open_files_init, gpuio_open_files_exit },
	{ NULL, gpuio_calls_exit },
	{ gpuio_lifecycle_init, gpuio_lifecycle_exit },
	{ NULL, gpuio_roles_exit },
	{ gpuio_pmu_init, gpuio_pmu_exit },
	{ NULL, gpuio_libraries_exit },
	{ gpuio_sources_init, gpuio_sources_exit },
	{ NULL, gpuio_subscribers_exit },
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
