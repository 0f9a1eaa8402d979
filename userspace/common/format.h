/* SPDX-License-Identifier: MIT */
/* Numbers and text as people read them. */
#ifndef GPUIO_FORMAT_H
#define GPUIO_FORMAT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returned by value, so that it can be an argument of printf(). */
struct text {
	char s[256];
};

__attribute__((format(printf, 1, 2)))
struct text text_of(const char *format, ...);

/* Text of any length, for free(). */
__attribute__((format(printf, 1, 2)))
char *formatted(const char *format, ...);
char *vformatted(const char *format, va_list arguments);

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

#endif
