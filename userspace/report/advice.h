/* SPDX-License-Identifier: MIT */
/* What would help a job most. Documentation/advice.md has the rules in words. */
#ifndef REPORT_ADVICE_H
#define REPORT_ADVICE_H

#include "timing.h"

/* Adds "advice". It needs put_timing() first. */
void put_advice(const struct report *report, const struct timing *timing);

#endif
