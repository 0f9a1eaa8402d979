/* SPDX-License-Identifier: MIT */
/* Gives a report all that follows from its figures. Whatever shows a report only renders that. */
#ifndef REPORT_JUDGE_H
#define REPORT_JUDGE_H

#include "document.h"

/*
 * Adds the shares, the first two lines, the remedies and the advice, to the report and to each of
 * its parts. It may be called again. A verdict is left alone, since that needs a requirement.
 */
void report_judge(const struct report *report);

#endif
