/* SPDX-License-Identifier: GPL-2.0 */
/* Says where a report needs probes in the library, and gives the command that places them. */
#ifndef GETSTATS_ADVICE_H
#define GETSTATS_ADVICE_H

#include "collect.h"

struct json_object;

/* Whether its fastpath may be RDMA from user space, which only probes see. */
bool report_may_lack_rdma(const struct view *view, const struct report *report);

/* Adds "needs_probes" and "unwatched_library", where they apply. */
void json_advice(struct json_object *json, const struct view *view, const struct report *report);
void text_advice(const struct view *view, const struct report *report);

#endif
