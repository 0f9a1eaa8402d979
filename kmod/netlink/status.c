// SPDX-License-Identifier: GPL-2.0
/* status-get */

#include "base/kprobes.h"
#include "base/source_state.h"
#include "netlink/encode.h"
#include "netlink/handlers.h"
#include "sources/binding.h"

#define STATUS(name)	GPUIO_ACCT_A_STATUS_##name

static int put_edges(struct sk_buff *skb, int type, unsigned int count, u64 (*edge)(unsigned int))
{
	struct nlattr *attr = nla_reserve_64bit(skb, type, count * sizeof(u64), STATUS(PAD));
	u64 value;

	if (!attr)
		return -EMSGSIZE;
	while (count--) {
		value = edge(count);
		memcpy(nla_data(attr) + count * sizeof(value), &value, sizeof(value));
	}
	return 0;
}

static int put_source(struct sk_buff *skb, unsigned int id)
{
	struct nlattr *nest = nla_nest_start(skb, STATUS(SOURCE));
	struct gpuio_source_status status;

	gpuio_source_status(id, &status);
	if (!nest || nla_put_u32(skb, GPUIO_ACCT_A_SOURCE_ID, id) ||
	    nla_put_string(skb, GPUIO_ACCT_A_SOURCE_NAME, gpuio_source_names[id]) ||
	    nla_put_u32(skb, GPUIO_ACCT_A_SOURCE_STATE, status.state) ||
	    nla_put_string(skb, GPUIO_ACCT_A_SOURCE_DETAIL, status.detail) ||
	    nla_put_u64_64bit(skb, GPUIO_ACCT_A_SOURCE_SINCE, status.since,
			      GPUIO_ACCT_A_SOURCE_PAD))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_loss(struct sk_buff *skb, unsigned int kind)
{
	struct nlattr *nest = nla_nest_start(skb, STATUS(LOSS));

	if (!nest || nla_put_u32(skb, GPUIO_ACCT_A_LOSS_KIND, kind) ||
	    nla_put_u64_64bit(skb, GPUIO_ACCT_A_LOSS_COUNT, atomic64_read(&gpuio_losses[kind]),
			      GPUIO_ACCT_A_LOSS_PAD))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

#define FEATURE(name)	GPUIO_ACCT_FEATURES_##name
#define FEATURES	(FEATURE(EXITS) | FEATURE(FILES) | FEATURE(MAPPINGS) | FEATURE(BYPASS) | \
			 FEATURE(DESCENDANTS) | FEATURE(CGROUP_USERS) | FEATURE(FILE_IO) | \
			 FEATURE(TIME))

static int put_since(struct sk_buff *skb, int type, u64 time)
{
	return time ? nla_put_u64_64bit(skb, type, time, STATUS(PAD)) : 0;
}

static int put_binding_fault(struct sk_buff *skb)
{
	char text[128];

	if (!gpuio_bindings_fault(text, sizeof(text)))
		return 0;
	return nla_put_string(skb, STATUS(BINDING_FAULT), text);
}

static int put_status(struct sk_buff *skb)
{
	struct gpuio_gaps gaps = {};
	u64 now = gpuio_now();
	unsigned int i;
	int err;

	gpuio_gaps_add_global(&gaps, now);
	err = nla_put_u64_64bit(skb, STATUS(LOAD_ID), gpuio_load_id, STATUS(PAD)) ?:
	      nla_put_string(skb, STATUS(VERSION), GPUIO_VERSION) ?:
	      nla_put_u32(skb, STATUS(CLOCK), CLOCK_MONOTONIC) ?:
	      nla_put_u64_64bit(skb, STATUS(TIME), now, STATUS(PAD)) ?:
	      nla_put_u64_64bit(skb, STATUS(LOAD_TIME), gpuio_load_time, STATUS(PAD)) ?:
	      put_edges(skb, STATUS(SIZE_EDGES), GPUIO_SIZE_BUCKETS, gpuio_size_edge) ?:
	      put_edges(skb, STATUS(LATENCY_EDGES), GPUIO_LATENCY_BUCKETS, gpuio_latency_edge) ?:
	      gpuio_put_coverage(skb, STATUS(COVERAGE), &gaps, now) ?:
	      nla_put_u64_64bit(skb, STATUS(MEMORY_USED), gpuio_memory_used(), STATUS(PAD)) ?:
	      nla_put_u64_64bit(skb, STATUS(MEMORY_LIMIT), gpuio_memory_limit(), STATUS(PAD)) ?:
	      nla_put_u32(skb, STATUS(FEATURES), FEATURES) ?:
	      put_since(skb, STATUS(BYPASS_SINCE), READ_ONCE(gpuio_bypass_since)) ?:
	      put_since(skb, STATUS(CACHE_SINCE), READ_ONCE(gpuio_bypass_since)) ?:
	      put_binding_fault(skb);
	for (i = 0; i < GPUIO_NR_SOURCES; i++)
		err = err ?: put_source(skb, i);
	for (i = 0; i < GPUIO_NR_LOSS_KINDS; i++)
		err = err ?: put_loss(skb, i);
	return err;
}

int gpuio_status_doit(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	gpuio_kprobes_count_missed();
	header = genlmsg_put_reply(skb, info, &gpuio_family, 0, GPUIO_ACCT_CMD_STATUS_GET);
	if (!header || put_status(skb)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}
