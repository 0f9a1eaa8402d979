/* SPDX-License-Identifier: GPL-2.0 */
/* --csv: one table, with a row for each report and for each GPU, member and file in it. */
#ifndef RENDER_CSV_H
#define RENDER_CSV_H

#include "report/document.h"

void csv_heading(void);
void csv_rows(const struct report *report);

#endif
