/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RENDER_HISTOGRAMS_H
#define RENDER_HISTOGRAMS_H

#include "report/document.h"

/* Of the size and the latency on each path that has them. */
void text_histograms(const struct report *report);

#endif
