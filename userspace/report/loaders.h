/* SPDX-License-Identifier: MIT */
/* The options of well-known loaders, which are told by the job's command and its busiest file. */
#ifndef REPORT_LOADERS_H
#define REPORT_LOADERS_H

#include "document.h"

enum wish { MORE_IN_FLIGHT, NO_FAULTS, READ_ONCE, USE_LIBRARY, WISHES };

/* A sentence after a space, or "". */
const char *loader_hint(const struct report *report, enum wish wish);

#endif
