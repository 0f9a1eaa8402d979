// SPDX-License-Identifier: GPL-2.0
/* Each command accepts the attributes that it has a use for, and no others. */

#include "../library/call.h"
#include "family.h"

#define RECORD(name)	GPUIO_ACCT_A_RECORD_##name
#define LIBRARY(name)	GPUIO_ACCT_A_LIBRARY_##name

#define WANT_POLICY	NLA_POLICY_MASK(NLA_U32, GPUIO_WANT_ALL | GPUIO_ACCT_WANT_NO_COUNTERS)

static const struct nla_policy empty_policy[2];

static const struct nla_policy want_policy[] = {
	[RECORD(WANT)]		= WANT_POLICY,
};

static const struct nla_policy system_policy[] = {
	[RECORD(WANT)]		= WANT_POLICY,
	[RECORD(UNOWNED)]	= { .type = NLA_FLAG },
};

static const struct nla_policy gpu_policy[] = {
	[RECORD(WANT)]		= WANT_POLICY,
	[RECORD(GPU)]		= { .type = NLA_U32 },
};

static const struct nla_policy task_policy[] = {
	[RECORD(WANT)]		= WANT_POLICY,
	[RECORD(SINCE)]		= { .type = NLA_U64 },
	[RECORD(PID)]		= { .type = NLA_U32 },
	[RECORD(TID)]		= { .type = NLA_U32 },
};

static const struct nla_policy cgroup_policy[] = {
	[RECORD(WANT)]		= WANT_POLICY,
	[RECORD(SHARE)]		= NLA_POLICY_MAX(NLA_U32, GPUIO_ACCT_SHARE_EXPIRED),
	[RECORD(CGROUP_ID)]	= { .type = NLA_U64 },
};

static const struct nla_policy watch_add_policy[] = {
	[RECORD(TREE)]		= { .type = NLA_FLAG },
	[RECORD(PID)]		= { .type = NLA_U32 },
};

static const struct nla_policy gpu_set_policy[] = {
	[RECORD(GPU)]		= { .type = NLA_U32 },
	[RECORD(UUID)]		= NLA_POLICY_EXACT_LEN(GPUIO_UUID_SIZE),
	[RECORD(NODE)]		= { .type = NLA_U32 },
	[RECORD(KFD_ID)]	= { .type = NLA_U32 },
};

static const struct nla_policy cgroup_set_policy[] = {
	[RECORD(OPT_OUT)]	= NLA_POLICY_MAX(NLA_U8, 1),
	[RECORD(FD)]		= { .type = NLA_U32 },
};

const struct nla_policy gpuio_probe_policy[GPUIO_ACCT_A_PROBE_MAX + 1] = {
	[GPUIO_ACCT_A_PROBE_FUNCTION]	= NLA_POLICY_MAX(NLA_U32, GPUIO_NR_FUNCTIONS - 1),
	[GPUIO_ACCT_A_PROBE_OFFSET]	= { .type = NLA_U64 },
};

static const struct nla_policy library_add_policy[] = {
	[LIBRARY(FD)]		= { .type = NLA_U32 },
	[LIBRARY(API)]		= NLA_POLICY_MAX(NLA_U32, GPUIO_ACCT_API_HIPFILE),
	[LIBRARY(PATH)]		= { .type = NLA_NUL_STRING, .len = PATH_MAX - 1 },
	[LIBRARY(PROBE)]	= NLA_POLICY_NESTED(gpuio_probe_policy),
	[LIBRARY(UID)]		= { .type = NLA_U32 },
	[LIBRARY(HELD)]		= { .type = NLA_U32 },
};

static const struct nla_policy library_del_policy[] = {
	[LIBRARY(ID)]		= { .type = NLA_U32 },
};

static const struct nla_policy library_get_policy[] = {
	[LIBRARY(FD)]		= { .type = NLA_U32 },
};

#define OP(name, table, handler) \
	.cmd = GPUIO_ACCT_CMD_##name, .policy = table, .maxattr = ARRAY_SIZE(table) - 1, \
	.doit = handler
#define DUMPS	.start = gpuio_dump_start, .dumpit = gpuio_dump, .done = gpuio_dump_done

static const struct genl_ops ops[] = {
	{ OP(STATUS_GET, empty_policy, gpuio_status_doit) },
	{ OP(SYSTEM_GET, system_policy, gpuio_get_doit) },
	{ OP(GPU_GET, gpu_policy, gpuio_get_doit), DUMPS },
	{ OP(TASK_GET, task_policy, gpuio_get_doit), DUMPS },
	{ OP(CGROUP_GET, cgroup_policy, gpuio_get_doit), DUMPS },
	{ OP(WATCH_ADD, watch_add_policy, gpuio_watch_add_doit) },
	{ OP(WATCH_GET, want_policy, gpuio_get_doit) },
	{ OP(LISTEN, want_policy, gpuio_listen_doit) },
	{ OP(LIBRARY_ADD, library_add_policy, gpuio_library_add_doit) },
	{ OP(LIBRARY_DEL, library_del_policy, gpuio_library_del_doit) },
	{ OP(LIBRARY_GET, library_get_policy, gpuio_library_get_doit),
	  .start = gpuio_library_dump_start, .dumpit = gpuio_library_dump },
	{ OP(GPU_SET, gpu_set_policy, gpuio_gpu_set_doit) },
	{ OP(CGROUP_SET, cgroup_set_policy, gpuio_cgroup_set_doit) },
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
