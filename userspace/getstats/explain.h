/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's causes and reasons mean to a user, and what to do about them. */
#ifndef GETSTATS_EXPLAIN_H
#define GETSTATS_EXPLAIN_H

#include "common/format.h"
#include "share.h"

/**
 * struct explanation - Words for a value
 * @meaning: a clause
 * @remedy: a sentence that fits on one indented line
 */
struct explanation {
	const char *meaning;
	const char *remedy;
};

/* Of a gap in a covered_path(). */
struct explanation explain_cause(int cause, int path);

/* @error is the errno of a refusal, or 0. */
struct explanation explain_reason(int reason, int error);

/* A clause on how a report fares under --require-fastpath. */
struct text explain_verdict(const struct report *report, struct requirement required);

/* "gpu0" or "unknown" */
struct text gpu_name(int gpu);
/* The name or else the number; escaped. */
struct text user_name(uid_t uid);
/* "nvme0n1 (ext4)"; escaped. */
struct text storage_name(const struct report *report, const struct gpuio_row *route);

#endif
