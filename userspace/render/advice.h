/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of a text report on time, and on what would save some. */
#ifndef RENDER_ADVICE_H
#define RENDER_ADVICE_H

#include "report/document.h"

/* The report's second line, if it has one. */
void text_time_line(const struct report *report, int indent);

void text_advice(const struct report *report);

/* One line for each piece. */
void text_advice_briefly(const struct report *report, int indent);

/* The nodes and ranks of a job and, from level 2, the storage and the files. */
void text_times(const struct report *report);

#endif
