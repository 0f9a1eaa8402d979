/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the files that a job read by itself could take the fastpath, by the rules of --check. */
#ifndef COLLECT_PROSPECT_H
#define COLLECT_PROSPECT_H

#include "usage.h"

/* Adds "could_take_fastpath", on the file that has most bypass from storage. */
void put_prospect(struct json_object *json, const struct subject *subject);

#endif
