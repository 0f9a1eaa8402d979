/* SPDX-License-Identifier: GPL-2.0 */
/* The job, the container and the pod that a report's subject belongs to. */
#ifndef COLLECT_BELONGING_H
#define COLLECT_BELONGING_H

#include "view.h"

/* Adds "job", "container" and "pod", where they apply. */
void put_belonging(struct json_object *json, const struct view *view, const struct tally *tally);

#endif
