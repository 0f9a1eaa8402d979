/* SPDX-License-Identifier: GPL-2.0 */
/* Text reports: which sections each kind has. */
#ifndef RENDER_TEXT_H
#define RENDER_TEXT_H

#include "unmeasured.h"

/**
 * struct rates - What the lines of a log's intervals have said so far. It starts out as zeros.
 * @count: of the intervals
 * @hinted: that the process's children are busy
 * @gaps: the cause that was last given for each path
 */
struct rates {
	uint64_t count;
	bool hinted;
	struct text gaps[COVERED_PATHS];
};

void text_totals(const struct report *report);
void text_brief(const struct report *report);
void text_interval(const struct report *report, struct rates *rates);
void text_exit_record(const struct report *report);

#endif
