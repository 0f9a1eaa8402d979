/* SPDX-License-Identifier: GPL-2.0 */
/* Memory under a cap that no one user can use up. */
#ifndef GPUIO_MEMORY_H
#define GPUIO_MEMORY_H

#include <linux/cred.h>
#include <linux/slab.h>

/* A payer is a user, hashed to a number below this. Root alone has 0. */
#define GPUIO_NR_PAYERS		1024
/* For what lives no longer than a request. The sender's memory cgroup pays instead. */
#define GPUIO_PAYER_NONE	GPUIO_NR_PAYERS
/* Added to a payer where a refusal would keep other memory from being freed. */
#define GPUIO_PAYER_OVERDRAW	(2 * GPUIO_NR_PAYERS)

/* Hooks neither sleep nor draw on the reserves that I/O needs. */
#define GPUIO_GFP_HOOK		(GFP_NOWAIT | __GFP_NOWARN)

/* Who answers for a task. All IDs in a user's own namespaces count as that user. */
kuid_t gpuio_user(const struct cred *cred);

/* Who pays for that user's entries. */
unsigned int gpuio_payer(const struct cred *cred);

/* Zeroed and charged, or NULL. A payer may hold as much as remains free. */
void *gpuio_alloc(size_t size, unsigned int payer, gfp_t gfp);

/* Undo the charge alone. The caller frees the memory. */
void gpuio_uncharge(size_t size, unsigned int payer);

static inline void gpuio_free(void *memory, size_t size, unsigned int payer)
{
	gpuio_uncharge(size, payer);
	kfree(memory);
}

/* gpuio_alloc() and gpuio_uncharge() for an object of @cache. Not for GPUIO_PAYER_NONE. */
void *gpuio_cache_alloc(struct kmem_cache *cache, unsigned int payer, gfp_t gfp);
void gpuio_cache_uncharge(struct kmem_cache *cache, unsigned int payer);

u64 gpuio_memory_used(void);
u64 gpuio_memory_limit(void);

/* Whether there is room for what totals can do without. */
bool gpuio_memory_is_ample(void);

/* Whether a payer is far enough from its limit to get back what it gives up. */
bool gpuio_payer_has_room(unsigned int payer);

#endif /* GPUIO_MEMORY_H */
