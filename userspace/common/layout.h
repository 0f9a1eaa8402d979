/* SPDX-License-Identifier: GPL-2.0 */
/* Fitting text to a terminal's columns. */
#ifndef GPUIO_LAYOUT_H
#define GPUIO_LAYOUT_H

#include "format.h"

#define PAGE_WIDTH 80

/* Cut or pad escaped text to so many terminal columns. If cut, it ends in "+". */
struct text fitted(const char *text, int width);

/* Escaped text that paragraph() keeps on one line, spaces and all. It is changed in place. */
char *unbroken(char *text);

/**
 * paragraph() - Print text in lines of at most PAGE_WIDTH columns, but never break a path
 * @file: where
 * @indent: of all lines but the first
 * @format: as for printf(); users' text must be escaped
 */
__attribute__((format(printf, 3, 4)))
void paragraph(FILE *file, int indent, const char *format, ...);

#endif
