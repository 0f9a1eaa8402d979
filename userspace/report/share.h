/* SPDX-License-Identifier: MIT */
/* How much of all the bytes took the fastpath, and how sure that is. */
#ifndef REPORT_SHARE_H
#define REPORT_SHARE_H

#include "figures.h"
#include "gaps.h"

/* Any program reads some settings and writes a log, so up to 1% of bypass is no news. */
#define NEARLY_ALL	990000

/**
 * struct share - Of a report
 * @fast: in bytes
 * @fallback: likewise
 * @bypass: likewise
 * @total: those three and the unclassified bytes
 * @unseen: the most that the fallback and bypass may lack, or NO_LIMIT
 * @came_before: most of that was before counting began
 * @unknown: the fastpath or the fallback was not measured
 * @may_be_higher: the fastpath may lack bytes
 * @may_hide_fallback: so may the fallback
 */
struct share {
	uint64_t fast;
	uint64_t fallback;
	uint64_t bypass;
	uint64_t total;
	uint64_t unseen;
	bool came_before;
	bool unknown;
	bool may_be_higher;
	bool may_hide_fallback;
};

struct share report_share(const struct report *report);

static inline bool share_is_exact(struct share share)
{
	return !share.unknown && !share.may_be_higher && !share.unseen;
}

static inline bool reaches(uint64_t part, __uint128_t whole, uint32_t millionths)
{
	return (__uint128_t)part * 1000000 >= whole * millionths;
}

static inline bool share_has_much_bypass(struct share share)
{
	return !reaches(share.total - share.bypass, share.total, NEARLY_ALL);
}

/* Python's imports may have been data for all that we know, but are little beside a job's. */
static inline bool share_may_lack_much(struct share share)
{
	return !reaches(share.total, (__uint128_t)share.total + share.unseen, NEARLY_ALL);
}

/* Rounded down. There must be some bytes. */
static inline uint32_t share_millionths(struct share share)
{
	return (__uint128_t)share.fast * 1000000 / share.total;
}

/* Adds a number of millionths, as a percentage. */
void put_percent(struct json_object *json, const char *key, uint32_t millionths);

#endif
