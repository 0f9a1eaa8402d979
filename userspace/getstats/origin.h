/* SPDX-License-Identifier: GPL-2.0 */
/* Where, when and for whom a saved report was made, in words. */
#ifndef GETSTATS_ORIGIN_H
#define GETSTATS_ORIGIN_H

#include "document.h"

/* "on node7 at 2026-12-27 09:34:19 +0100 for job 42, container web"; escaped, for free(). */
char *origin_of(const struct document *document);

#endif
