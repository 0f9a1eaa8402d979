/* SPDX-License-Identifier: GPL-2.0 */
/* --compare: what changed between two runs. */
#ifndef RENDER_COMPARE_H
#define RENDER_COMPARE_H

#include "report/document.h"

enum { BEFORE, AFTER, SIDES };

/* @names are of their files, and any bytes. */
void text_comparison(const struct report *before, const struct report *after,
		     const char *const names[SIDES], bool all_files);

#endif
