/* SPDX-License-Identifier: MIT */
/* --require-fastpath: whether enough of a report's bytes are known to have taken the fastpath. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "share.h"

/**
 * struct requirement - What is asked for
 * @millionths: the fastpath's share of all bytes
 * @no_fallback: none of the rest may be fallback
 */
struct requirement {
	uint32_t millionths;
	bool no_fallback;
};

/* Without a number. */
#define DEFAULT_REQUIREMENT ((struct requirement){ NEARLY_ALL, true })

/* Read a percentage as it was typed. Returns what is wrong with it, or "". */
struct text requirement_parse(const char *text, struct requirement *required);

/* That of the report's "verdict". */
struct requirement report_requirement(const struct report *report);

/* Adds "verdict", in the place of any that it has. */
void put_verdict(const struct report *report, struct requirement required);

/* Whether it has a verdict, and that is not "met". */
static inline bool report_fails(const struct report *report)
{
	struct json_object *verdict = member(report->json, "verdict");

	return verdict && !has_text(verdict, "result", "met");
}

#endif
