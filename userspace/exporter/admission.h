/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers between scrapes which routes, cgroups or processes have series of
 * their own. A member never moves into or out of the overflow series, because
 * Prometheus would take the step for I/O or for a reset.
 */
#ifndef GPUIO_ADMISSION_H
#define GPUIO_ADMISSION_H

#include "common/coverage.h"
#include "ledger.h"

/* The paths that never overlap. */
#define NR_PATHS	(GPUIO_ACCT_PATH_UNCLASSIFIED + 1)
#define NR_DIRECTIONS	2

enum quantity {
	BYTES,
	OPERATIONS,
	ERRORS,
	NR_QUANTITIES,
};

/* After those of the paths come the bytes of bypass, by direction, and those from the cache. */
#define BYPASS_CELLS	(NR_PATHS * NR_DIRECTIONS * NR_QUANTITIES)
#define CACHE_CELL	(BYPASS_CELLS + NR_DIRECTIONS)
#define NR_CELLS	(CACHE_CELL + 1)

/**
 * struct member - A route, cgroup or process
 * @next: in &admission.members
 * @key: its identity
 * @admitted: it has series of its own
 * @seen: in the current scrape
 * @named: its labels will not change
 * @labels: NULL until the caller sets it; freed with the member
 * @coverage: of a cgroup or process, as last read
 * @cells: its counters, as last read
 * @io_time: likewise
 * @split: its series of --split, without its own labels
 */
struct member {
	struct member *next;
	uint64_t key[2];
	bool admitted;
	bool seen;
	bool named;
	char *labels;
	struct gpuio_coverage coverage[COVERAGES];
	uint64_t cells[NR_CELLS];
	uint64_t io_time;
	struct ledger split;
};

/**
 * struct admission - The members of one kind. All zeros is one without members.
 * @members: a list
 * @tree: the same, for tsearch()
 * @vacancies: how many more can be admitted
 * @ended: the sum of the last counters of admitted members that are gone
 * @overflow: what the overflow series last showed
 */
struct admission {
	struct member *members;
	void *tree;
	unsigned int vacancies;
	uint64_t ended[NR_CELLS];
	uint64_t overflow[NR_CELLS];
};

/**
 * admission_see() - Find or add a member, and mark it as seen
 * @admission: the admission
 * @major: one half of its identity
 * @minor: the other
 *
 * Return: the member. A new one is admitted if there is a vacancy.
 */
struct member *admission_see(struct admission *admission, uint64_t major, uint64_t minor);

/* Drop the members that were not seen since the last sweep. */
void admission_sweep(struct admission *admission);

/* Forget everything. At most @limit members are admitted at a time. */
void admission_reset(struct admission *admission, unsigned int limit);

#endif
