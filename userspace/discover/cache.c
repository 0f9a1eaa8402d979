// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "cache.h"
#include "common/tool.h"

#define SLOTS		65536
/* A slot is one word, so it needs no lock: a hash above the second at which it expires. */
#define TIME_MASK	((1ULL << 28) - 1)

static uint64_t *slots;
static uint64_t seed;

void cache_init(void)
{
	void *memory;

	if (slots)
		return;
	memory = mmap(NULL, SLOTS * sizeof(*slots), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	slots = memory == MAP_FAILED ? NULL : memory;
	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) < 0)
		seed = now_ms();
}

static uint64_t mix(uint64_t value)
{
	for (int round = 0; round < 3; round++)
		value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	return value ^ value >> 32;
}

uint64_t cache_hash(uint64_t a, uint64_t b)
{
	return mix(mix(seed + a) + b);
}

uint64_t cache_hash_text(const char *text)
{
	uint64_t hash = seed;

	while (*text)
		hash = mix(hash + *text++);
	return hash;
}

void cache_put(enum fact kind, uint64_t a, uint64_t b, unsigned int seconds)
{
	uint64_t hash = cache_hash(cache_hash(a, b), kind);
	uint64_t until = (now_ms() / 1000 + seconds) & TIME_MASK;

	if (slots)
		__atomic_store_n(&slots[hash % SLOTS], (hash & ~TIME_MASK) | until,
				 __ATOMIC_RELAXED);
}

bool cache_has(enum fact kind, uint64_t a, uint64_t b)
{
	uint64_t hash = cache_hash(cache_hash(a, b), kind);
	uint64_t slot = slots ? __atomic_load_n(&slots[hash % SLOTS], __ATOMIC_RELAXED) : 0;

	return !((slot ^ hash) & ~TIME_MASK) && (slot & TIME_MASK) > (now_ms() / 1000 & TIME_MASK);
}
