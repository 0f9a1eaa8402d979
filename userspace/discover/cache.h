/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache of facts that the program shares with all its workers. A fact is a
 * kind and two numbers. It has a fixed size, so any fact may be forgotten early.
 */
#ifndef GPUIO_CACHE_H
#define GPUIO_CACHE_H

#include <stdbool.h>
#include <stdint.h>

enum fact {
	FACT_DULL_MAPPING,	/* device, inode: mapped lately, and no library */
	FACT_DULL_FILE,		/* identity, change time: scanned, and no library */
	FACT_BUSY,		/* identity: a process that maps it was stuck just now */
	FACT_REPORTED,		/* identity, verdict */
	FACT_STUCK,		/* an obstacle of &struct progress: it did not answer */
};

/* Call it before the first fork. */
void cache_init(void);

void cache_put(enum fact kind, uint64_t a, uint64_t b, unsigned int seconds);
bool cache_has(enum fact kind, uint64_t a, uint64_t b);

/* Fold two numbers, or a string, into one number that users cannot predict. */
uint64_t cache_hash(uint64_t a, uint64_t b);
uint64_t cache_hash_text(const char *text);

#endif
