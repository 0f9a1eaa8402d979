/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RENDER_COMPARISONS_H
#define RENDER_COMPARISONS_H

#include "report/document.h"

/* Of a run of --self-check: the module's counts beside the others. */
void text_comparisons(const struct report *report);

#endif
