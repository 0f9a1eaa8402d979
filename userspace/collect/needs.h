/* SPDX-License-Identifier: GPL-2.0 */
/* Says where a report needs probes in the library, and gives the command that places them. */
#ifndef COLLECT_NEEDS_H
#define COLLECT_NEEDS_H

#include "view.h"

/* Adds "needs_probes" and "unwatched_library", where they apply. */
void put_needs(const struct report *report, const struct view *view, const struct tally *tally);

#endif
