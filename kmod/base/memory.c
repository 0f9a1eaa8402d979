// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/user_namespace.h>

#include "base/memory.h"

static unsigned int max_memory_kb = 262144;
module_param(max_memory_kb, uint, 0644);
MODULE_PARM_DESC(max_memory_kb, "Cap on the memory for counters, in KiB; one user gets half");

/* A CPU charges and refunds this much at a time, so that few allocations write what all share. */
#define BATCH	SZ_16K

/* Both include what the CPUs have in stock. */
static atomic64_t used;
static atomic64_t used_by[GPUIO_NR_PAYERS];

/* Bytes that are charged to a payer and not yet allocated. It changes with interrupts off. */
struct stock {
	unsigned int payer;
	s64 bytes;
};

static DEFINE_PER_CPU(struct stock, stocks);

u64 gpuio_memory_used(void)
{
	s64 bytes = atomic64_read(&used);
	int cpu;

	for_each_possible_cpu(cpu)
		bytes -= READ_ONCE(per_cpu(stocks, cpu).bytes);
	return max_t(s64, bytes, 0);
}

bool gpuio_memory_is_ample(void)
{
	return atomic64_read(&used) < gpuio_memory_limit() / 4;
}

bool gpuio_payer_has_room(unsigned int payer)
{
	return atomic64_read(&used) + atomic64_read(&used_by[payer % GPUIO_NR_PAYERS]) <
	       gpuio_memory_limit() / 4 * 3;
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

static void restock(struct stock *stock, s64 bytes)
{
	atomic64_add(bytes - stock->bytes, &used);
	atomic64_add(bytes - stock->bytes, &used_by[stock->payer]);
	WRITE_ONCE(stock->bytes, bytes);
}

/* Return: whether the payer can afford it. */
static bool charge(s64 bytes, unsigned int payer)
{
	u64 limit = gpuio_memory_limit(), held;
	struct stock *stock;
	unsigned long flags;

	local_irq_save(flags);
	stock = this_cpu_ptr(&stocks);
	if (stock->payer != payer % GPUIO_NR_PAYERS) {
		restock(stock, 0);
		stock->payer = payer % GPUIO_NR_PAYERS;
	}
	WRITE_ONCE(stock->bytes, stock->bytes - bytes);
	/* Under a small cap, stocks would be most of it. */
	if (stock->bytes < 0 || stock->bytes > 2 * BATCH)
		restock(stock, limit / 16 > BATCH * num_online_cpus() ? BATCH : 0);
	held = atomic64_read(&used) + atomic64_read(&used_by[stock->payer]) - 2 * stock->bytes;
	local_irq_restore(flags);
	return payer & GPUIO_PAYER_OVERDRAW || held <= limit;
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
