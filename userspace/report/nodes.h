/* SPDX-License-Identifier: MIT */
/* Adds up the reports that one job's nodes or ranks have saved. */
#ifndef REPORT_NODES_H
#define REPORT_NODES_H

#include "document.h"

/*
 * One judged report with the scope "job", for json_object_put(), from a list of judged ones.
 * NULL if they do not fit together, and then @fault says why.
 */
struct json_object *nodes_sum(struct json_object *reports, struct text *fault);

/* Whether one path on this type of filesystem is one file for all nodes. */
bool filesystem_is_shared(const char *type);

#endif
