/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of a text report that say what went wrong, and what to change. */
#ifndef RENDER_WHY_H
#define RENDER_WHY_H

#include "report/document.h"

/* An entry of "diagnosis", at this column. */
void text_finding(struct json_object *finding, int indent);

void text_errors(const struct report *report);
void text_reasons(const struct report *report);
void text_refusals(const struct report *report);

/* The gist of those three, for --brief and an exit record. */
void text_causes(const struct report *report);

#endif
