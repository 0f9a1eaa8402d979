// SPDX-License-Identifier: GPL-2.0
/* Requests that tell the module the names of GPUs, and which cgroups opt out. */

#include "acct/cgroup.h"
#include "netlink/handlers.h"
#include "sources/programs.h"

#define RECORD(name)	GPUIO_ACCT_A_RECORD_##name

int gpuio_gpu_set_doit(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr *attr, *gpu = info->attrs[RECORD(GPU)];
	struct gpuio_gpu_names names = {};
	int left;

	if (gpuio_need_admin(request, info->extack))
		return -EPERM;
	if (!gpu)
		return gpuio_refuse(info->extack, -EINVAL, "gpu is missing");
	if (!gpuio_gpu(nla_get_u32(gpu)))
		return gpuio_refuse(info->extack, -ENODEV, "no such GPU");

	gpuio_for_each_attr(attr, info, left) {
		if (nla_type(attr) == RECORD(UUID))
			nla_memcpy(names.uuid, attr, sizeof(names.uuid));
		else if (nla_type(attr) == RECORD(NODE) && names.nr_nodes < GPUIO_MAX_GPU_NAMES)
			names.nodes[names.nr_nodes++] = new_decode_dev(nla_get_u32(attr));
		else if (nla_type(attr) == RECORD(KFD_ID) && names.nr_kfd_ids < GPUIO_MAX_GPU_NAMES)
			names.kfd_ids[names.nr_kfd_ids++] = nla_get_u32(attr);
		else if (nla_type(attr) != RECORD(GPU))
			return gpuio_refuse(info->extack, -E2BIG,
					    "a GPU takes at most 32 nodes and 32 KFD IDs");
	}
	gpuio_gpu_set_names(nla_get_u32(gpu), &names);
	gpuio_programs_find_gpus();
	return 0;
}

int gpuio_cgroup_set_doit(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr *fd = info->attrs[RECORD(FD)], *opt_out = info->attrs[RECORD(OPT_OUT)];
	struct cgroup *cgrp;
	int err;

	if (gpuio_need_admin(request, info->extack))
		return -EPERM;
	if (!fd || !opt_out)
		return gpuio_refuse(info->extack, -EINVAL, "fd or opt-out is missing");

	cgrp = cgroup_get_from_fd(nla_get_u32(fd));
	if (IS_ERR(cgrp))
		return gpuio_refuse(info->extack, PTR_ERR(cgrp), "fd is not a cgroup v2 directory");
	err = gpuio_cgroup_opt_out(cgrp, nla_get_u8(opt_out));
	cgroup_put(cgrp);
	return gpuio_explain(info->extack, err);
}
