/* SPDX-License-Identifier: GPL-2.0 */
/* Made by uapi/generate.py from gpuio_acct.yaml. Do not edit. */

#ifndef GPUIO_POLICY_H
#define GPUIO_POLICY_H

#include <net/netlink.h>

#include "gpuio_acct.h"

static const struct nla_policy status_get_policy[2] = {
};

static const struct nla_policy system_get_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
	[GPUIO_ACCT_A_RECORD_UNOWNED] = { .type = NLA_FLAG },
};

static const struct nla_policy gpu_get_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
	[GPUIO_ACCT_A_RECORD_GPU] = { .type = NLA_U32 },
};

static const struct nla_policy task_get_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
	[GPUIO_ACCT_A_RECORD_SINCE] = { .type = NLA_U64 },
	[GPUIO_ACCT_A_RECORD_PID] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_RECORD_TID] = { .type = NLA_U32 },
};

static const struct nla_policy cgroup_get_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
	[GPUIO_ACCT_A_RECORD_SHARE] = NLA_POLICY_MAX(NLA_U32, 2),
	[GPUIO_ACCT_A_RECORD_CGROUP_ID] = { .type = NLA_U64 },
};

static const struct nla_policy watch_add_policy[] = {
	[GPUIO_ACCT_A_RECORD_TREE] = { .type = NLA_FLAG },
	[GPUIO_ACCT_A_RECORD_PID] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_RECORD_DESCENDANTS] = { .type = NLA_FLAG },
	[GPUIO_ACCT_A_RECORD_PROBES] = { .type = NLA_FLAG },
};

static const struct nla_policy watch_get_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
};

static const struct nla_policy listen_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
};

static const struct nla_policy probe_policy[] = {
	[GPUIO_ACCT_A_PROBE_FUNCTION] = NLA_POLICY_MAX(NLA_U32, 16),
	[GPUIO_ACCT_A_PROBE_OFFSET] = { .type = NLA_U64 },
	[GPUIO_ACCT_A_PROBE_ENDING] = NLA_POLICY_MAX(NLA_U32, 3),
};

static const struct nla_policy exit_policy[] = {
	[GPUIO_ACCT_A_EXIT_FUNCTION] = NLA_POLICY_MAX(NLA_U32, 16),
	[GPUIO_ACCT_A_EXIT_OFFSET] = { .type = NLA_U64 },
};

static const struct nla_policy library_add_policy[] = {
	[GPUIO_ACCT_A_LIBRARY_FD] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_LIBRARY_API] = NLA_POLICY_MAX(NLA_U32, 1),
	[GPUIO_ACCT_A_LIBRARY_PATH] = { .type = NLA_NUL_STRING, .len = 4095 },
	[GPUIO_ACCT_A_LIBRARY_PROBE] = NLA_POLICY_NESTED(probe_policy),
	[GPUIO_ACCT_A_LIBRARY_UID] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_LIBRARY_EXIT] = NLA_POLICY_NESTED(exit_policy),
	[GPUIO_ACCT_A_LIBRARY_JOB] = { .type = NLA_U64 },
	[GPUIO_ACCT_A_LIBRARY_PUBLIC] = { .type = NLA_FLAG },
};

static const struct nla_policy library_del_policy[] = {
	[GPUIO_ACCT_A_LIBRARY_ID] = { .type = NLA_U32 },
};

static const struct nla_policy library_get_policy[] = {
	[GPUIO_ACCT_A_LIBRARY_FD] = { .type = NLA_U32 },
};

static const struct nla_policy gpu_set_policy[] = {
	[GPUIO_ACCT_A_RECORD_GPU] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_RECORD_UUID] = NLA_POLICY_EXACT_LEN(16),
	[GPUIO_ACCT_A_RECORD_NODE] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_RECORD_KFD_ID] = { .type = NLA_U32 },
};

static const struct nla_policy cgroup_set_policy[] = {
	[GPUIO_ACCT_A_RECORD_OPT_OUT] = NLA_POLICY_MAX(NLA_U8, 1),
	[GPUIO_ACCT_A_RECORD_FD] = { .type = NLA_U32 },
};

static const struct nla_policy file_get_policy[] = {
	[GPUIO_ACCT_A_RECORD_WANT] = NLA_POLICY_MASK(NLA_U32, 0xff),
	[GPUIO_ACCT_A_RECORD_PID] = { .type = NLA_U32 },
};

static const struct nla_policy library_skip_policy[] = {
	[GPUIO_ACCT_A_LIBRARY_FD] = { .type = NLA_U32 },
	[GPUIO_ACCT_A_LIBRARY_PID] = { .type = NLA_U32 },
};

static const struct nla_policy cache_add_policy[2] = {
};

#endif /* GPUIO_POLICY_H */
