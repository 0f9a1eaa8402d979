// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/user_namespace.h>

#include "base/memory.h"

static unsigned int max_memory_kb = 262144;
module_param(max_memory_kb, uint, 0644);
MODULE_PARM_DESC(max_memory_kb, "Cap on the memory for counters, in KiB; one user gets half");

static atomic64_t used;
static atomic64_t used_by[GPUIO_NR_PAYERS];

u64 gpuio_memory_used(void)
{
	return atomic64_read(&used);
}

u64 gpuio_memory_limit(void)
{
	return (u64)READ_ONCE(max_memory_kb) << 10;
}

kuid_t gpuio_user(const struct cred *cred)
{
	const struct user_namespace *ns;
	kuid_t uid = cred->uid;

	for (ns = cred->user_ns; ns->parent; ns = ns->parent) {
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	}
	return uid;
}

unsigned int gpuio_payer(const struct cred *cred)
{
	kuid_t uid = gpuio_user(cred);

	return uid_eq(uid, GLOBAL_ROOT_UID) ? 0 : 1 + __kuid_val(uid) % (GPUIO_NR_PAYERS - 1);
}

/* Return: whether the payer can afford it. */
static bool charge(s64 bytes, unsigned int payer)
{
	u64 total = atomic64_add_return(bytes, &used);
	u64 own = atomic64_add_return(bytes, &used_by[payer % GPUIO_NR_PAYERS]);

	return payer & GPUIO_PAYER_OVERDRAW || total + own <= gpuio_memory_limit();
}

void gpuio_uncharge(size_t size, unsigned int payer)
{
	if (payer != GPUIO_PAYER_NONE)
		charge(-(s64)roundup_pow_of_two(size), payer);
}

void *gpuio_alloc(size_t size, unsigned int payer, gfp_t gfp)
{
	void *memory = NULL;

	if (payer == GPUIO_PAYER_NONE)
		return kzalloc(size, gfp | __GFP_ACCOUNT);
	if (charge(roundup_pow_of_two(size), payer))
		memory = kzalloc(size, gfp);
	if (!memory)
		gpuio_uncharge(size, payer);
	return memory;
}

void gpuio_cache_uncharge(struct kmem_cache *cache, unsigned int payer)
{
	charge(-(s64)kmem_cache_size(cache), payer);
}

void *gpuio_cache_alloc(struct kmem_cache *cache, unsigned int payer, gfp_t gfp)
{
	void *memory = charge(kmem_cache_size(cache), payer) ? kmem_cache_zalloc(cache, gfp) : NULL;

	if (!memory)
		gpuio_cache_uncharge(cache, payer);
	return memory;
}
