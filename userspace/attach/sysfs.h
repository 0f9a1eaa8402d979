/* SPDX-License-Identifier: GPL-2.0 */
/* Read the kernel's small text files. A path is given as to printf(). */
#ifndef GPUIO_ATTACH_SYSFS_H
#define GPUIO_ATTACH_SYSFS_H

#include <stdbool.h>
#include <stddef.h>

#define SYSFS_TEXT	128
#define PRINTF(at)	__attribute__((__format__(__printf__, at, (at) + 1)))

/**
 * sysfs_field() - read the rest of the first line that begins with a key
 * @text: receives up to SYSFS_TEXT bytes, without the blanks around them; or ""
 * @key: may be ""
 * @path: the file
 * @...: for @path
 *
 * Return: whether there is such a line.
 */
PRINTF(3) bool sysfs_field(char *text, const char *key, const char *path, ...);

/**
 * sysfs_value() - read a field as a number
 * @key: as for sysfs_field()
 * @path: the file
 * @...: for @path
 *
 * Return: the number, or -1.
 */
PRINTF(2) long sysfs_value(const char *key, const char *path, ...);

/* Read a file that holds one number. */
#define sysfs_number(...)	sysfs_value("", __VA_ARGS__)

/**
 * sysfs_exists() - look for a file
 * @path: the file
 * @...: for @path
 *
 * Return: whether it is there.
 */
PRINTF(1) bool sysfs_exists(const char *path, ...);

#endif
