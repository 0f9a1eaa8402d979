/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a comparison that are on causes and files. */
#ifndef RENDER_COMPARE_FINDINGS_H
#define RENDER_COMPARE_FINDINGS_H

#include "report/document.h"

void compare_causes(const struct report *before, const struct report *after);
void compare_files(const struct report *before, const struct report *after, bool all);

#endif
