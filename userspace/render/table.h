/* SPDX-License-Identifier: GPL-2.0 */
/* Tables of text, laid out by libsmartcols. */
#ifndef RENDER_TABLE_H
#define RENDER_TABLE_H

#include "report/document.h"

struct libscols_table;

/* @sides has an 'l' or an 'r' for each title: where its column is aligned. */
struct libscols_table *table_with(const char *sides, const char *const *titles);
#define table_new(sides, ...) table_with(sides, KEYS(__VA_ARGS__))

/* Cells must be safe to print. Those that are not given stay empty. */
void table_add(struct libscols_table *table, const char *const *cells);
#define table_row(table, ...) table_add(table, KEYS(__VA_ARGS__))

/* Print it after an empty line, unless it has no rows, and free it. Returns whether it had any. */
bool table_end(struct libscols_table *table);

#endif
