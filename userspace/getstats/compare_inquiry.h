/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of --compare on what the diagnosis found. Each begins with an empty line. */
#ifndef GETSTATS_COMPARE_INQUIRY_H
#define GETSTATS_COMPARE_INQUIRY_H

#include "document.h"

enum { BEFORE, AFTER, SIDES };

/**
 * struct side - One of the two runs
 * @name: of its file
 * @last: its last document
 * @report: on all of it
 */
struct side {
	const char *name;
	const struct document *last;
	struct report report;
};

void compare_causes(const struct side *sides);

/* Without @all, only a few of those that changed. */
void compare_files(const struct side *sides, bool all);

#endif
