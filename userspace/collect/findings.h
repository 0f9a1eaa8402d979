/* SPDX-License-Identifier: GPL-2.0 */
/* Puts what an inquiry found into a report. */
#ifndef COLLECT_FINDINGS_H
#define COLLECT_FINDINGS_H

#include "usage.h"

/* Adds "diagnosis" and, where the subject has files, "refusals" and the lists of files. */
void put_findings(const struct report *report, const struct subject *subject);

#endif
