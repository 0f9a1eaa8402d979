/* SPDX-License-Identifier: GPL-2.0 */
/* The lines that say what a report is about. */
#ifndef RENDER_SUBJECT_H
#define RENDER_SUBJECT_H

#include "report/document.h"

void text_subject(const struct report *report);

/* A line for its job, its pod and its container, each after @margin. */
void text_belonging(struct json_object *json, const char *margin);

/* "Saved on node7 at 2027-01-02 15:01:33 UTC" */
void text_origin(const struct report *report);

#endif
