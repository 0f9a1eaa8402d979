/* SPDX-License-Identifier: MIT */
/* Whether JSON from a file is a report. Keys that this version does not know are passed over. */
#ifndef REPORT_SHAPE_H
#define REPORT_SHAPE_H

#include "document.h"

/* Makes all its text safe to print. Returns what is wrong with it, or "". */
struct text shape_check(struct json_object *json);

#endif
