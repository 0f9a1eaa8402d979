/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers and text as people read and type them. */
#ifndef GPUIO_FORMAT_H
#define GPUIO_FORMAT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PAGE_WIDTH 80

/* Returned by value, so that it can be an argument of printf(). */
struct text {
	char s[256];
};

__attribute__((format(printf, 1, 2)))
struct text text_of(const char *format, ...);

/* Text of any length, for free(). */
__attribute__((format(printf, 1, 2)))
char *formatted(const char *format, ...);

/* Each keeps three digits. The comments give the longest result. */
struct text human_bytes(double bytes);		/* "1023 MiB" */
struct text human_count(double count);		/* "99999", "1.23M" */
struct text human_time(uint64_t ns);		/* "1.23 ms" */

/**
 * human_percent() - Format a share. It is 0% or 100% only if it is exactly that.
 * @part: at most @whole
 * @whole: not 0
 *
 * Return: at most 5 characters, as in "99.9%".
 */
struct text human_percent(uint64_t part, uint64_t whole);

/* As gpuio_escape(), and cut if it is long. */
struct text escaped(const char *text);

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

/**
 * parse_decimal() - Read a number such as "99.5%", with any space around it
 * @text: what was typed
 * @decimals: the places to keep; further ones are dropped, but 0 allows none
 * @unit: may follow the number
 * @value: receives the number times 10 to the @decimals
 *
 * Return: whether @text is such a number and it fits.
 */
bool parse_decimal(const char *text, int decimals, const char *unit, uint64_t *value);

/* Read "500ms", "2s", "1.5m" or "1h" as ns. A bare number is seconds. Returns whether it is one. */
bool parse_duration(const char *text, uint64_t *ns);

#endif
