/* SPDX-License-Identifier: GPL-2.0 */
/* The end of a text report: what was not measured, why, and what to do. */
#ifndef RENDER_UNMEASURED_H
#define RENDER_UNMEASURED_H

#include "report/document.h"

/* The paths that hold a job's bytes and have a coverage of their own. */
enum { COVERED_PATHS = 3 };
extern const char *const covered_paths[COVERED_PATHS + 1];

void text_unmeasured(const struct report *report);

/* The same for "coverage_now". */
void text_unmeasured_now(const struct report *report);

/* Tell of a gap in the first interval that it touches. Returns whether there was one. */
bool text_new_gaps(const struct report *report, struct text told[COVERED_PATHS]);

#endif
