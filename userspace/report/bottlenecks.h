/* SPDX-License-Identifier: MIT */
/* The rules behind the kinds of advice. Each reads a report after put_timing(). */
#ifndef REPORT_BOTTLENECKS_H
#define REPORT_BOTTLENECKS_H

#include "timing.h"

/**
 * struct finding - What a rule has found; all zeros if nothing
 * @time: that it concerns, in ns by the wall clock
 * @title: static
 * @evidence: sentences, for free()
 * @remedy: likewise
 */
struct finding {
	double time;
	const char *title;
	char *evidence;
	char *remedy;
};

typedef struct finding rule_fn(const struct report *report, const struct timing *timing);

rule_fn find_not_io_bound, find_reread, find_over_read, find_small_io, find_one_at_a_time;
rule_fn find_unregistered_buffer, find_slow_start, find_straggler, find_slow_path;

#endif
