/* SPDX-License-Identifier: GPL-2.0 */
/* Read the kernel's small text files. A path is given as to printf(). */
#ifndef GPUIO_SYSFS_H
#define GPUIO_SYSFS_H

#include <stdbool.h>
#include <stddef.h>

#define SYSFS_TEXT	128

/**
 * sysfs_field() - read the rest of the first line that begins with a key
 * @text: receives up to SYSFS_TEXT bytes, without the blanks around them; or ""
 * @key: may be ""
 * @path: the file
 * @...: for @path
 *
 * Return: whether there is such a line.
 */
__attribute__((format(printf, 3, 4)))
bool sysfs_field(char *text, const char *key, const char *path, ...);

/**
 * sysfs_value() - read a field as a number
 * @key: as for sysfs_field()
 * @path: the file
 * @...: for @path
 *
 * Return: the number, or -1.
 */
__attribute__((format(printf, 2, 3)))
long sysfs_value(const char *key, const char *path, ...);

/* Read a file that holds one number. */
#define sysfs_number(...)	sysfs_value("", __VA_ARGS__)

/**
 * sysfs_exists() - look for a file
 * @path: the file
 * @...: for @path
 *
 * Return: whether it is there.
 */
__attribute__((format(printf, 1, 2)))
bool sysfs_exists(const char *path, ...);

#endif
