/* SPDX-License-Identifier: MIT */
/* Brings a report that an earlier release saved into today's form. Nothing of it is lost. */
#ifndef REPORT_UPGRADE_H
#define REPORT_UPGRADE_H

#include "document.h"

void report_upgrade(const struct report *report);

#endif
