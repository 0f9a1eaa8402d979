/* SPDX-License-Identifier: GPL-2.0 */
/* The sections of a text report that are tables of counters. Each begins with an empty line. */
#ifndef RENDER_TRANSFERS_H
#define RENDER_TRANSFERS_H

#include "report/document.h"

void text_transfers(const struct report *report);
void text_bypass(const struct report *report);
void text_files(const struct report *report);
void text_routes(const struct report *report);
void text_events(const struct report *report);

#endif
