// SPDX-License-Identifier: GPL-2.0
/* Each command accepts the attributes that it has a use for, and no others. */

#include "netlink/family.h"
#include "netlink/handlers.h"
#include "netlink/policy.h"

#define OP(name, table, handler) \
	.cmd = GPUIO_ACCT_CMD_##name, .policy = table, .maxattr = ARRAY_SIZE(table) - 1, \
	.doit = handler
#define DUMPS	.start = gpuio_dump_start, .dumpit = gpuio_dump, .done = gpuio_dump_done

static const struct genl_ops ops[] = {
	{ OP(STATUS_GET, status_get_policy, gpuio_status_doit) },
	{ OP(SYSTEM_GET, system_get_policy, gpuio_get_doit) },
	{ OP(GPU_GET, gpu_get_policy, gpuio_get_doit), DUMPS },
	{ OP(TASK_GET, task_get_policy, gpuio_get_doit), DUMPS },
	{ OP(CGROUP_GET, cgroup_get_policy, gpuio_get_doit), DUMPS },
	{ OP(WATCH_ADD, watch_add_policy, gpuio_watch_add_doit) },
	{ OP(WATCH_GET, watch_get_policy, gpuio_get_doit), DUMPS },
	{ OP(LISTEN, listen_policy, gpuio_listen_doit) },
	{ OP(LIBRARY_ADD, library_add_policy, gpuio_library_add_doit) },
	{ OP(LIBRARY_DEL, library_del_policy, gpuio_library_del_doit) },
	{ OP(LIBRARY_GET, library_get_policy, gpuio_library_get_doit),
	  .start = gpuio_library_dump_start, .dumpit = gpuio_library_dump },
	{ OP(GPU_SET, gpu_set_policy, gpuio_gpu_set_doit) },
	{ OP(CGROUP_SET, cgroup_set_policy, gpuio_cgroup_set_doit) },
	{ OP(FILE_GET, file_get_policy, NULL), DUMPS },
	{ OP(LIBRARY_SKIP, library_skip_policy, gpuio_library_skip_doit) },
	{ OP(CACHE_ADD, cache_add_policy, gpuio_cache_add_doit) },
};

struct genl_family gpuio_family __ro_after_init = {
	.name		= GPUIO_ACCT_FAMILY_NAME,
	.version	= GPUIO_ACCT_FAMILY_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.ops		= ops,
	.n_ops		= ARRAY_SIZE(ops),
};

int gpuio_family_init(void)
{
	return genl_register_family(&gpuio_family);
}

void gpuio_family_exit(void)
{
	genl_unregister_family(&gpuio_family);
}
